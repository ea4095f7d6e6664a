/* Where sampling would have changed what a process does, less of it is sampled. */
#pragma once

#include "recorder/state/process_state.h"

void stood_back_end_perf(Process *process, const EndPerfMessage *message);
/* Warns of each way in which that happened. */
void stood_back_note(Process *process);
