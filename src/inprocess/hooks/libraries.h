/* The modules that have hooks. A hook may run wherever the program calls a library, so all that it
   reaches takes no lock, calls nothing in libc, and is compiled to use no vector register. */
#pragma once

#include "inprocess/sampler/runtime.h"

typedef enum { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES } Answer;

typedef struct Library Library;

typedef struct {
    const Routine *routine;
    uint64_t moved_code;
    Library *library;
    Answer returns_by_pointer; /* a complex result, through a hidden first argument */
    HookPlan plan;
} Hook;

/* A module with hooks. It is never unmapped, since a handler may be looking at it. */
struct Library {
    Library *next;
    _Atomic uint64_t start, end; /* of its code; empty once it is unloaded */
    uint64_t load_bias;
    uint32_t families;             /* a bit for each */
    bool is_program, is_real_blas; /* see PlannedModule */
    bool may_hold_namesakes;
    Answer has_wide_integers;
    Stub *stubs;
    uint32_t hook_count;
    Hook hooks[];
};
