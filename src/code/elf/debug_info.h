/* The source line and the chain of inlined calls of each instruction. One thread at a time may use
   a DebugInfo; it shares nothing with the Binary of the same file. */
#pragma once

#include "base/base.h"

typedef struct {
    const char *name;
    const char *file; /* NULL if unknown */
    uint32_t line;
} SourceFunction;

/* Equal places, functions and file names are the same pointer, for the life of the DebugInfo. */
typedef struct SourcePlace SourcePlace;
struct SourcePlace {
    const SourcePlace *caller;      /* where its function was inlined, or NULL */
    const SourceFunction *function; /* NULL if only the symbol table knows it */
    const char *file;               /* NULL if unknown */
    uint64_t line;                  /* 0 for code that belongs to no line */
};

/* Applies from `start` to the next row. */
typedef struct {
    uint64_t start;
    const SourcePlace *place; /* or NULL */
} PlaceRow;

typedef struct DebugInfo DebugInfo;

/* Takes over `fd`. NULL if neither the file nor a detached one has DWARF, or with errno ENOMEM
   if there is no room for it. */
DebugInfo *debug_info_open(const char *path, int fd);
DebugInfo *debug_info_open_image(const char *name, GBytes *image);
void debug_info_free(DebugInfo *info);

/* PlaceRows for `code`, which lies in one function; none if that has no DWARF. `symbol_name` is the
   function's name by the symbol table, or NULL. */
GArray *debug_info_places(DebugInfo *info, Range code, const char *symbol_name);

/* Whether it has given up for want of memory, and so gives no more rows. */
bool debug_info_lacks_room(const DebugInfo *info);

/* A split-DWARF file that was needed and not found, or NULL. */
const char *debug_info_missing_part(const DebugInfo *info);
