/* Finds the command's descendants that run without the sampler, and says why they do. */
#pragma once

#include "recorder/state/session.h"

typedef struct Unsampled Unsampled;

Unsampled *unsampled_new(Session *session, pid_t monitor);
void unsampled_free(Unsampled *unsampled);

/* `processes` are those being recorded. Looks less and less often as the run goes on. */
void unsampled_look(Unsampled *unsampled, const GPtrArray *processes, uint64_t now_ns);

/* Once the command has ended: notes what it has left running, other than `processes`. */
void unsampled_note_survivors(Unsampled *unsampled, const GPtrArray *processes);
