/* The code symbols of one binary. */
#pragma once

#include "base/base.h"

#include <elfutils/libdwfl.h>

typedef struct {
    Range range; /* empty if the symbol has no size */
    const char *name;
    const char *file; /* the source file of a local symbol; otherwise NULL */
    uint8_t type;     /* STT_... */
    uint8_t binding;  /* STB_... */
} Symbol;

/* Symbols in address order. They live as long as `module`. */
GArray *symbols_load(Dwfl_Module *module);

/* The best-known of the symbols that begin at `address`, or NULL. */
const Symbol *symbols_starting_at(const GArray *symbols, uint64_t address);

/* Whether any symbol that begins at `address` is called `name`. */
bool symbols_include(const GArray *symbols, uint64_t address, const char *name);

/* What tells `symbol` from other functions of its name: its file if it is static, else "". */
const char *symbols_scope(const GArray *symbols, const Symbol *symbol);
