/* Times sched_yield. A thread that waits by yielding on a crowded host is queued for a CPU nearly
   all the while, and uses too little CPU time for any sample to find it there. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* Calls `yield`, and returns its result. */
int yields_time(int (*yield)(void));

/* Sets the calling thread's `yields` and `yielded_ns`. Async-signal-safe. */
void yields_read(ThreadClocks *clocks);

/* Its address marks the signal that sched_yield sends to its own thread, to be sampled. */
extern const char yield_mark;

/* The time that such a sample stands for. Async-signal-safe. */
uint64_t yields_take_unsampled_ns(void);

/* Drops the calling thread's state, in a forked child. */
void yields_forget_thread(void);
