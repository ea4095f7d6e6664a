/* Gives each thread a stack for our handler, so that a sample needs no room on the thread's own.
   The kernel knows one such stack for each thread. Ours gives way to the program's, unless that is
   too small for a sample on top of the program's handler; either way the program sees its own. */
#pragma once

#include "inprocess/hooks/workers.h"

/* Until its thread starts, it also carries the thread's routine: freeing a malloc'ed block there
   would give the thread a malloc arena that it would not otherwise have. The program's own
   SA_ONSTACK handlers may land on it too. */
typedef struct {
    char guard[CPU_PAGE];
    char stack[(256 << 10) - 2 * sizeof(void *) - sizeof(Worker)];
    Worker worker;
    void (*routine)(void);
    void *argument;
} SignalStack;

SignalStack *signal_stack_new(void);
void signal_stack_free(SignalStack *unused);
/* Gives the calling thread `made`, or with NULL one of its own. */
void signal_stack_enter(SignalStack *made);
void signal_stack_leave(void);
