/* Decides when a running thread is sampled. Everything here is async-signal-safe.

   Two sources raise SAMPLE_SIGNAL, and neither can reach a thread inside a system call:
   - a CPU-time timer of the thread's own, which fires on each scheduler tick and is delivered on
     the way back to user space;
   - a perf task clock, attached by the recorder, which fires off the tick and in user space only.
   While perf signals arrive, they sample user time and the tick samples only kernel time.
   A thread also signals itself from sched_yield; see yields.h. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* Puts our handler in front of whichever one has SAMPLE_SIGNAL. */
void sampler_claim_signal(void);
/* After the program has made a timer that notifies by SIGEV_THREAD. */
void sampler_note_timer_thread(void);
void sampler_start_thread(void);
void sampler_stop_thread(void);
/* Of the calling thread's own stack; 0 before it is started. */
uint64_t sampler_stack_top(void);
void sampler_report_thread(ThreadEvent event);
/* Drops the calling thread's state, which describes a timer of the parent's. */
void sampler_forget_thread(void);
/* Sends the stack of a call in progress on this thread. Signals must be blocked. */
void sampler_send_served(Frame entry, Involvement call);
/* In a child that has just been forked, sends the stack that it starts with. */
void sampler_send_inherited(void);

/* Whether any thread is. */
bool sampler_is_in_handler(void);
