/* Counts the work of the program's own code. Now and then a sample moves its thread into a counting
   copy, and a later sample moves it back: that is a burst. With OPTION_EXACT_LOOPS a thread stays
   for as long as it can. Everything here is async-signal-safe. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* For our handler, which blocks all signals. */

/* The thread's registers as the program would have them. */
Frame bursts_program_frame(ucontext_t *context);
/* After a sample has been sent. `first` is its innermost frame. */
void bursts_on_sample(ucontext_t *context, const Frame *first, const SampleMessage *sample);
/* Returns whether the signal is one that a copy sent as it stopped, which it then deals with. */
bool bursts_on_stop(const siginfo_t *info, ucontext_t *context);
/* As the handler returns: takes the thread out of a copy that has been given up meanwhile. */
void bursts_after_signal(ucontext_t *context);
/* Takes the thread that a signal interrupted out of the copy, if it is in one. */
void bursts_leave(ucontext_t *context);

/* For anywhere. */

/* Makes a signal's context what it would have been without copies. If everything is to be counted,
   the handler that follows is too. */
void bursts_before_handler(ucontext_t *context);
/* If everything is to be counted, moves the calling thread into the copies now. */
void bursts_resume(void);
void bursts_stop_thread(void);
void bursts_stop_process(void);
void bursts_restart_in_child(void);
/* Around a call that may unload code. */
void bursts_before_unloading(void);
void bursts_after_unloading(void);
