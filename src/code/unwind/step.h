/* One step of unwinding: which of the rules for an address to believe. */
#pragma once

#include "code/unwind/link.h"
#include "format/format.h"

typedef struct {
    Rule rule;    /* RULE_NONE if no rule gave a caller; RULE_OUTERMOST if there is none to give */
    Frame caller; /* otherwise */
    Ending failure; /* with RULE_NONE, why */
    /* With RULE_NONE, a rule that failed only for want of a register, or NULL. */
    const Rule *wanted_register;
} Step;

Step step_to_caller(AddressSpace *space, const Frame *frame, StackMemory *memory);
