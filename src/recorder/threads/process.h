/* The recorder's side of one profiled process, from its start or exec to its exit or next exec. */
#pragma once

#include "recorder/state/process_state.h"

/* Takes over the descriptors that the runtime sent, unless it returns NULL and sets errno. */
Process *process_open(Session *session, pid_t pid, const int fds[SENT_COUNT]);
void process_drain(Process *process);
/* Looks for blocked threads. `interval_ns` is the mean length of the gap since the last poll. */
void process_poll(Process *process, uint64_t interval_ns);
/* The command has stopped or continued, and we may have been stopped with it. */
void process_note_stop(Process *process, uint64_t interval_ns);
/* Makes what has been seen so far survive the recorder. */
void process_flush(Process *process);
/* Reads what remains, ends the stream and frees the process. */
void process_close(Process *process);
