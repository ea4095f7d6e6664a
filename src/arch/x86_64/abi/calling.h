/* What a call does to the stack. On x86-64 it pushes the return address, which therefore lies just
   below the caller's sp (the CFA); other instruction sets pass it in a register. Code outside this
   folder uses the functions here, and not the constants. Everything is async-signal-safe. */
#pragma once

#include "abi/rule.h"

enum {
    CPU_FP = RBP, /* in code that keeps a frame pointer, it points at the saved one */
    CPU_FIRST_ARGUMENT = RDI,
    CPU_FRAME_ALIGN = 16, /* of sp before a call */
    CPU_RETURN_SLOT = -8, /* where a call leaves its return address, from the caller's sp */
};

/* The rule for a function that has pushed `depth` bytes and changed no preserved register. */
static inline Rule rule_for_depth(int32_t depth) {
    Rule rule = {.kind = RULE_CALL,
                 .cfa = place_value(CPU_SP, depth - CPU_RETURN_SLOT),
                 .return_address = place_memory(BASE_CFA, CPU_RETURN_SLOT)};
    for (unsigned i = 0; i < CPU_PRESERVED; i++)
        rule.preserved[i] = place_value(cpu_preserved_register(i), 0);
    return rule;
}

/* The rule at a function's first instruction. */
static inline Rule rule_at_entry(void) {
    return rule_for_depth(0);
}

/* The rule at a call, in code that is known to keep a frame pointer. */
static inline Rule rule_for_frame_pointer(void) {
    enum { SAVED_SLOT = 2 * CPU_RETURN_SLOT };
    Rule rule = {.kind = RULE_CALL,
                 .cfa = place_value(CPU_FP, -SAVED_SLOT),
                 .return_address = place_memory(BASE_CFA, CPU_RETURN_SLOT)};
    for (unsigned i = 0; i < CPU_PRESERVED; i++)
        if (cpu_preserved_register(i) == CPU_FP)
            rule.preserved[i] = place_memory(BASE_CFA, SAVED_SLOT);
    return rule;
}

/* Where the return address is when an unwind table gives no place for it. No register holds one by
   default, so there is none: the frame is the outermost. */
static inline Place unstated_return_address(void) {
    return (Place){.kind = PLACE_NOWHERE};
}

/* Whether the caller of `frame` can have `cfa` for its sp. A frame has at least its return address,
   unless it was interrupted while holding that off the stack. */
static inline bool cfa_is_possible(const Frame *frame, uint64_t cfa) {
    const uint64_t sp = frame->registers[CPU_SP];
    return cfa > sp || (cfa == sp && frame->site & SITE_INTERRUPTED);
}

/* The stack word that holds the return address, for a caller whose sp is `cfa`. */
static inline uint64_t return_address_slot(uint64_t cfa) {
    return cfa + CPU_RETURN_SLOT;
}

/* These three serve to try each size in turn for a frame that has at least `least_bytes`. */
static inline uint64_t lowest_cfa(uint64_t sp, uint32_t least_bytes) {
    return (sp + (least_bytes ? least_bytes : 1) + CPU_FRAME_ALIGN - 1) &
           -(uint64_t)CPU_FRAME_ALIGN;
}

static inline uint64_t next_cfa(uint64_t cfa) {
    return cfa + CPU_FRAME_ALIGN;
}

static inline Rule rule_with_frame_size(Rule rule, int32_t bytes) {
    rule.cfa = place_value(CPU_SP, bytes);
    rule.cfa_addend = 0;
    rule.return_address = place_memory(BASE_CFA, CPU_RETURN_SLOT);
    return rule;
}

/* A blocked thread, from what /proc shows of it. `first_argument` is that of its system call, or
   NULL: vfork keeps its return address there, since its child uses the stack. */
static inline Frame frame_of_blocked_thread(uint64_t pc, uint64_t sp,
                                            const uint64_t *first_argument) {
    Frame frame = {.site = pc | SITE_INTERRUPTED, .known = 1U << CPU_SP};
    frame.registers[CPU_SP] = sp;
    if (first_argument) {
        frame.registers[CPU_FIRST_ARGUMENT] = *first_argument;
        frame.known |= 1U << CPU_FIRST_ARGUMENT;
    }
    return frame;
}
