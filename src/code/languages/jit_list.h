/* GDB's JIT interface: a list in the process, to whose head a compiler adds an object file for each
   piece of code. It is read from outside, so the program does not wait and no file is written. */
#pragma once

#include "code/languages/jit_object.h"

typedef struct {
    GBytes *contents; /* NULL once the user of the list has linked it */
    void *linked;     /* these two are that user's */
    uint64_t bias;
} JitObject;

typedef struct JitList JitList;

JitList *jit_list_new(ReadMemory *read, void *context);
void jit_list_free(JitList *list);

/* `address` is that of a __jit_debug_descriptor. */
void jit_list_add_descriptor(JitList *list, uint64_t address);

/* Copies the objects that are new. */
void jit_list_update(JitList *list);

/* The latest object with code at `address`, or NULL. */
JitObject *jit_list_find(const JitList *list, uint64_t address);
