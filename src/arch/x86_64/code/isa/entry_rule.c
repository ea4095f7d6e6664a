/* Turns "this register holds the entry sp minus 40" into "the caller's sp is this register plus
 * 48". */
#include "code/isa/entry_rule.h"

#include "abi/calling.h"

static const Value return_address = {ORIGIN_RETURN_ADDRESS, 0};

/* sp first, since a blocked thread shows no other register; then those that survive a call. */
static const uint8_t preference[CPU_REGISTERS] = {RSP, RBP, RBX, R12, R13, R14, R15, R10,
                                                  R11, RAX, RDX, RCX, RSI, RDI, R8,  R9};
enum { SURVIVORS = 1 + CPU_PRESERVED };

FrameState frame_state_at_entry(void) {
    FrameState state = frame_state_start(false);
    state.slots[state.slot_count++] = (Slot){value_at_start(RSP), return_address};
    return state;
}

static int32_t difference(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a - (uint32_t)b);
}

/* `value` in terms of one of the first `choices` preferred registers. */
static Place via_register(const FrameState *state, Value value, PlaceKind kind, unsigned choices) {
    for (unsigned i = 0; i < choices; i++) {
        const Value held = state->registers[preference[i]];
        if (held.origin == value.origin)
            return (Place){difference(value.offset, held.offset), (uint16_t)kind, preference[i]};
    }
    return (Place){0};
}

static bool find_cfa(const FrameState *state, unsigned choices, Rule *rule) {
    const Value cfa = {ORIGIN_SP, -CPU_RETURN_SLOT};
    rule->cfa = via_register(state, cfa, PLACE_VALUE, choices);
    for (unsigned i = 0; rule->cfa.kind == PLACE_UNKNOWN && i < state->slot_count; i++) {
        const Slot *slot = &state->slots[i];
        if (slot->content.origin != ORIGIN_SP) continue;
        rule->cfa = via_register(state, slot->address, PLACE_MEMORY, choices);
        if (rule->cfa.kind != PLACE_UNKNOWN)
            rule->cfa_addend = difference(cfa.offset, slot->content.offset);
    }
    return rule->cfa.kind != PLACE_UNKNOWN;
}

static bool is_released(const FrameState *state, Value address) {
    const Value sp = state->registers[RSP];
    return sp.origin == ORIGIN_SP && (address.origin != ORIGIN_SP || address.offset < sp.offset);
}

/* Prefers a live slot to a register: it gives the value even when the register is not known. */
static Place find_value(const FrameState *state, Value value) {
    Place in_register = {0};
    for (unsigned i = CPU_REGISTERS; i-- > 0;)
        if (value_equal(state->registers[preference[i]], value))
            in_register = place_value(preference[i], 0);
    for (unsigned i = 0; i < state->slot_count; i++) {
        const Value address = state->slots[i].address;
        if (!value_equal(state->slots[i].content, value)) continue;
        if (in_register.kind != PLACE_UNKNOWN && is_released(state, address)) break;
        if (address.origin == ORIGIN_SP)
            return place_memory(BASE_CFA, difference(address.offset, -CPU_RETURN_SLOT));
        const Place in_slot = via_register(state, address, PLACE_MEMORY, CPU_REGISTERS);
        if (in_slot.kind != PLACE_UNKNOWN) return in_slot;
    }
    return in_register;
}

static Rule rule_from_state(const FrameState *state) {
    Rule rule = {.kind = RULE_CALL, .return_address = find_value(state, return_address)};
    if (rule.return_address.kind == PLACE_UNKNOWN ||
        !(find_cfa(state, SURVIVORS, &rule) || find_cfa(state, CPU_REGISTERS, &rule)))
        return (Rule){0};
    for (unsigned i = 0; i < CPU_PRESERVED; i++)
        rule.preserved[i] = find_value(state, value_at_start(cpu_preserved_register(i)));
    return rule;
}

RuleRow row_from_state(const FrameState *state, uint64_t address) {
    RuleRow row = {.start = address, .rule = rule_from_state(state)};
    const Value sp = state->registers[RSP];
    const Alignment alignment = state->alignment;
    const int64_t least = -(int64_t)sp.offset - alignment.offset - CPU_RETURN_SLOT;
    if (sp.origin == alignment.symbol && least > 0 && least < INT32_MAX) {
        row.least_depth = (uint32_t)least;
        row.greatest_depth = row.least_depth + alignment.bytes - 1;
    }
    return row;
}
