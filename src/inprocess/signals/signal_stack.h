/* Gives each thread a stack for our handler, so that a sample needs no room on the thread's own.
   The kernel knows one such stack for each thread. Ours gives way to the program's, unless that is
   too small for a sample on top of the program's handler; either way the program sees its own. */
#pragma once

#include "inprocess/hooks/workers.h"

/* Until its thread starts, it also carries the thread's routine: freeing a malloc'ed block there
   would give the thread a malloc arena that it would not otherwise have. */
typedef struct {
    char guard[CPU_PAGE];
    char stack[(256 << 10) - 3 * sizeof(void *) - sizeof(stack_t) - sizeof(Worker)];
    const void *own_stack; /* `stack`, by which a handler knows one of ours */
    stack_t programs;      /* while ours is in its place */
    Worker worker;
    void (*routine)(void);
    void *argument;
} SignalStack;

void signal_stacks_init(void);
SignalStack *signal_stack_new(void);
void signal_stack_free(SignalStack *unused);
/* Gives the calling thread `made`, or with NULL one of its own. */
void signal_stack_enter(SignalStack *made);
void signal_stack_leave(void);
/* If the kernel put a handler's frame on our stack, copies it to where it would have gone. Returns
   its context. It needs neither thread-local storage nor a system call. */
ucontext_t *signal_stack_vacate(ucontext_t *context);
