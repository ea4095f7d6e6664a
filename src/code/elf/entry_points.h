/* Finds the routines of ops/routines.h in a file, however its symbols spell them. */
#pragma once

#include "abi/operations.h"
#include "code/isa/analysis.h"

typedef enum {
    SPELLING_NONE,
    SPELLING_BARE, /* such as "daxpy", which is as likely a C function with other arguments */
    SPELLING_CERTAIN,
} Spelling;

/* Sets all of `plan` but its address and detour. */
Spelling recognise_symbol(const char *symbol, HookPlan *plan);

/* "dgemm", "fft" or "fft_plan". The caller frees it. */
char *routine_name(uint8_t routine, char precision);

typedef struct {
    GArray *plans;      /* HookPlans, at the file's own addresses */
    GPtrArray *refused; /* the names of routines that cannot be hooked */
    uint32_t families;  /* a bit for each Family among both */
    bool is_real_blas;  /* it has BLAS's error handler, or more routines than anyone writes for
                           themselves */
} EntryPoints;

/* Reads only the symbols and the routines' code, since the program is waiting. Leaves `fd` open. */
EntryPoints *entry_points_read(int fd);
void entry_points_free(EntryPoints *points);
