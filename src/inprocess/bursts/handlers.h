/* A signal handler must find the thread in the original code: collectors read the context, and
   crash handlers unwind from it. So once there are copies, the kernel is given a wrapper for each
   of the program's handlers, which first takes the thread out of the copy. Async-signal-safe. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* Wraps those that were installed before there were copies, or behind libc's back. */
void handlers_wrap_all(void);

/* What to give the kernel in place of `handler`, and what the program gave in place of that. */
SignalHandler *handler_wrapped(SignalHandler *handler);
SignalHandler *handler_unwrapped(SignalHandler *handler);

bool is_wrapper(uint64_t address);
