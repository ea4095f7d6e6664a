#include "code/counting/liveness.h"

#include "code/isa/decode.h"

enum {
    ALL_BUT_CARRY = ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF |
                    ZYDIS_CPUFLAG_OF,
    ALL_FLAGS = ALL_BUT_CARRY | ZYDIS_CPUFLAG_CF
};

typedef struct {
    uint64_t address;
    Flags read, written;
} FlagUse;

/* Only instructions that always write count: a shift by 0 writes nothing, and processors differ in
   what they do with a multiplication's flags. */
static Flags flags_written(ZydisMnemonic mnemonic) {
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        return ALL_BUT_CARRY;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_VCOMISS:
    case ZYDIS_MNEMONIC_VCOMISD:
    case ZYDIS_MNEMONIC_VUCOMISS:
    case ZYDIS_MNEMONIC_VUCOMISD:
        return ALL_FLAGS;
    default:
        return 0;
    }
}

static FlagUse flag_use(const Code *code, uint64_t *address) {
    Instruction instruction;
    const bool is_known = decode_flow(code, *address, &instruction);
    const ZydisMnemonic mnemonic = instruction.info.mnemonic;
    *address = instruction.next;
    const bool reads_all = !is_known || mnemonic == ZYDIS_MNEMONIC_PUSHFQ ||
                           mnemonic == ZYDIS_MNEMONIC_PUSHF || mnemonic == ZYDIS_MNEMONIC_LAHF;
    return (FlagUse){instruction.address,
                     reads_all ? ALL_FLAGS : instruction.info.cpu_flags->tested & ALL_FLAGS,
                     flags_written(mnemonic)};
}

static Flags live_after(const FlowGraph *graph, const Flags *live, int32_t index) {
    const Block *block = graph_block(graph, index);
    if (block->end > END_JUMP) return ALL_FLAGS;
    const Flags next = block->next == NO_BLOCK ? ALL_FLAGS : live[block->next];
    const Flags taken = block->taken == NO_BLOCK ? ALL_FLAGS : live[block->taken];
    return (block->end != END_JUMP ? next : 0) | (block->end != END_NONE ? taken : 0);
}

Flags *flags_live_into_blocks(const FlowGraph *graph) {
    const int32_t count = (int32_t)graph->blocks->len;
    Flags *live = g_new0(Flags, count);
    g_autofree Flags *written = g_new0(Flags, count);
    for (int32_t i = 0; i < count; i++) {
        const Range range = graph_block(graph, i)->range;
        for (uint64_t at = range.start; at < range.end && written[i] != ALL_FLAGS;) {
            const FlagUse use = flag_use(&graph->code, &at);
            live[i] |= use.read & ~written[i];
            if (graph_block(graph, i)->end != END_UNSAFE) written[i] |= use.written;
        }
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (int32_t i = count; i-- > 0;) {
            const Flags more = live_after(graph, live, i) & ~written[i] & ~live[i];
            live[i] |= more;
            has_changed |= more != 0;
        }
    }
    return live;
}

uint64_t last_place_for_increment(const FlowGraph *graph, const Flags *live, int32_t block) {
    const Range range = graph_block(graph, block)->range;
    g_autoptr(GArray) uses = ARRAY_OF(FlagUse);
    for (uint64_t at = range.start; at < range.end;) {
        const FlagUse use = flag_use(&graph->code, &at);
        g_array_append_val(uses, use);
    }
    Flags flags = live_after(graph, live, block);
    for (unsigned i = uses->len; i-- > 0;) {
        const FlagUse *use = AT(uses, FlagUse, i);
        flags = (flags & ~use->written) | use->read;
        if (!(flags & ALL_BUT_CARRY)) return use->address;
    }
    return 0;
}
