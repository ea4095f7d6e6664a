/* The kernel is given a wrapper for a handler of the program's in two cases. Once there are copies,
   a handler must find the thread in the original code: collectors read the context, and crash
   handlers unwind from it. And one with SA_ONSTACK must not run on our signal stack, which may be
   too small for it. Async-signal-safe. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* Wraps those that were installed before there were copies, or behind libc's back. */
void handlers_wrap_all(void);

/* What to give the kernel in place of `handler`, and what the program gave in place of that. */
SignalHandler *handler_wrapped(SignalHandler *handler, bool wants_signal_stack);
SignalHandler *handler_unwrapped(SignalHandler *handler);

/* What a wrapper calls. It goes on in the signal frame whose context this returns. */
ucontext_t *handler_prepare(ucontext_t *context);
