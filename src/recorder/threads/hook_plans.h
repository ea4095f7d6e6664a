/* Answers the runtime's requests for hooks, and says where calls cannot be counted. */
#pragma once

#include "recorder/state/process_state.h"

void hook_plans_answer(Process *process, const HookRequest *request);
void hook_plans_note_gaps(Process *process);
