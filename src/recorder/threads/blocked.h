/* Samples blocked threads from outside, so that no sleep is ever cut short. A blocked thread's
   stack holds still; the scheduler's count of its arrivals on a CPU proves that it did. */
#pragma once

#include "recorder/threads/threads.h"

/* False once the thread has gone. */
bool blocked_poll(Process *process, Thread *thread, uint64_t interval_ns);
/* Records the time that the thread has been waiting for the recorder, under a marker. */
void blocked_charge_to_us(Process *process, Thread *thread, uint64_t since_ns);
/* Records the time since the last poll as a stop, if that poll is overdue. */
void blocked_note_stop(Process *process, Thread *thread, uint64_t interval_ns);
/* The same however short it is, and along with any other wait that no sample has seen. */
void blocked_settle_with_us(Process *process, Thread *thread, uint64_t since_ns);
/* Gathers the short waits for counting copies, and records them once they amount to a period. */
void blocked_charge_copying(Process *process, Thread *thread, const CopyRequest *request);
