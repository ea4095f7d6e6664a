#pragma once

#include "code/isa/frame_state.h"

/* The machine at a function's first instruction. */
Machine machine_at_entry(void);

/* The row for a machine that began as machine_at_entry; with RULE_NONE if the frame is lost. */
RuleRow row_from_machine(const Machine *machine, uint64_t address);
