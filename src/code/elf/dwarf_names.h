/* What DWARF says that a function is called, and where it is written. */
#pragma once

#include "base/base.h"

#include <elfutils/libdw.h>

/* The path of a unit's file number `index`, or NULL. The caller frees it. */
char *dwarf_file_path(Dwarf_CU *unit, uint64_t index);

typedef struct {
    char *name;
    char *file; /* NULL if unknown */
    uint32_t line;
    bool is_outlined; /* the body of an OpenMP construct */
} Declaration;

/* Describes a subprogram or an inlined call. `symbol_name` is the name that the symbol table gives
   to a subprogram, or NULL; `first_line` is the line of its first instruction. */
Declaration declaration_of(Dwarf_Die *function, const char *symbol_name, uint32_t first_line);
void declaration_clear(Declaration *declaration);
