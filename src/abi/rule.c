#include "abi/rule.h"

#include "abi/calling.h"

static StepResult evaluate(Place place, const Frame *frame, uint64_t cfa, StackMemory *memory,
                           uint64_t *value) {
    if (place.kind == PLACE_UNKNOWN || place.base > BASE_CFA) return STEP_INVALID;
    if (place.base != BASE_CFA && !(frame->known >> place.base & 1)) return STEP_NEEDS_REGISTER;
    *value = (place.base == BASE_CFA ? cfa : frame->registers[place.base]) + (uint64_t)place.offset;
    if (place.kind == PLACE_VALUE) return STEP_DONE;
    if (*value < frame->registers[CPU_SP] - CPU_RED_ZONE) return STEP_INVALID;
    return memory->read(memory, *value, value) ? STEP_DONE : STEP_UNREADABLE;
}

StepResult frame_from_context(uint64_t context, StackMemory *memory, Frame *frame) {
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        if (!memory->read(memory, context + cpu_context_register_offset(i), &frame->registers[i]))
            return STEP_UNREADABLE;
    if (!memory->read(memory, context + cpu_context_pc_offset(), &frame->site))
        return STEP_UNREADABLE;
    frame->site |= SITE_INTERRUPTED;
    frame->known = (1U << CPU_REGISTERS) - 1;
    return STEP_DONE;
}

StepResult rule_step(const Rule *rule, const Frame *frame, StackMemory *memory, Frame *caller) {
    if (rule->kind == RULE_SIGNAL)
        return frame_from_context(frame->registers[CPU_SP], memory, caller);

    uint64_t cfa = 0;
    StepResult result = evaluate(rule->cfa, frame, 0, memory, &cfa);
    if (result != STEP_DONE) return result;
    cfa += (uint64_t)rule->cfa_addend;
    if (!cfa_is_possible(frame, cfa)) return STEP_INVALID;

    result = evaluate(rule->return_address, frame, cfa, memory, &caller->site);
    if (result != STEP_DONE) return result;
    if (caller->site == 0 || caller->site & SITE_INTERRUPTED) return STEP_INVALID;

    caller->registers[CPU_SP] = cfa;
    caller->known = 1U << CPU_SP;
    for (unsigned i = 0; i < CPU_PRESERVED; i++) {
        const unsigned number = cpu_preserved_register(i);
        if (evaluate(rule->preserved[i], frame, cfa, memory, &caller->registers[number]) ==
            STEP_DONE)
            caller->known |= 1U << number;
    }
    return STEP_DONE;
}
