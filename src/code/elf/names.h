/* From linker symbols to the names that the source uses. */
#pragma once

/* Drops a version and the suffixes that compilers give to clones and parts, such as ".cold".
   The caller frees the result. */
char *symbol_stem(const char *symbol);

/* The source-level name for a stem: demangled, without parameters. The caller frees it. */
char *source_name(const char *stem);
