/* What the recorder does for processes that hold a language's runtime. */
#pragma once

#include "recorder/state/process_state.h"

/* Begins a stack with the interpreter's frames in a sound message. NULL if it has none. */
Interpreted *languages_take_frames(Process *process, const SampleMessage *sample,
                                   const Site *sites);
void languages_end_warm_up(Process *process, const WarmMessage *message);
void languages_note_gaps(Process *process);
