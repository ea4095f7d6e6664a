#pragma once

#include "code/isa/frame_state.h"

/* The state at a function's first instruction. */
FrameState frame_state_at_entry(void);

/* The row for a state that began as frame_state_at_entry; with RULE_NONE if the frame is lost. */
RuleRow row_from_state(const FrameState *state, uint64_t address);
