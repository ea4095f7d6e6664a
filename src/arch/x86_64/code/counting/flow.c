/* Where control goes after an instruction, and whether a copy of it would do the same. */
#include "code/counting/graph.h"
#include "code/isa/arithmetic.h"

static bool names_gs(const ZydisDecodedInstruction *info) {
    for (unsigned i = 0; i < info->raw.prefix_count; i++)
        if (info->raw.prefixes[i].value == 0x65) return true;
    enum { MOVE_TO_SEGMENT = 0x8e, POP_GS = 0xa9 };
    return info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           ((info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && info->opcode == MOVE_TO_SEGMENT) ||
            (info->opcode_map == ZYDIS_OPCODE_MAP_0F && info->opcode == POP_GS));
}

static bool is_unsafe(const Instruction *instruction) {
    const ZydisDecodedInstruction *info = &instruction->info;
    switch (info->mnemonic) {
    case ZYDIS_MNEMONIC_RDGSBASE: /* gs points at the counters */
    case ZYDIS_MNEMONIC_WRGSBASE:
    case ZYDIS_MNEMONIC_LGS:
    case ZYDIS_MNEMONIC_POPF: /* it may turn on single-stepping */
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_ENCLU:
    case ZYDIS_MNEMONIC_UIRET:
        return true;
    default:
        break;
    }
    const bool is_control = instruction->flow != FLOW_NEXT;
    const bool is_odd_control =
        info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
        (instruction->flow == FLOW_RETURN && info->raw.imm[0].size) ||
        /* Intel and AMD disagree about this prefix, unless REX.W overrides it. */
        (info->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !info->raw.rex.W);
    return instruction->flow == FLOW_STOP || info->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
           info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED || names_gs(info) ||
           (is_control && is_odd_control) ||
           (info->address_width != 64 && rip_relative_address(instruction));
}

InstructionFlow instruction_flow(const Code *code, uint64_t address) {
    static const BlockEnd ends[] = {
        [FLOW_NEXT] = END_NONE, [FLOW_CALL] = END_CALL,     [FLOW_BRANCH] = END_BRANCH,
        [FLOW_JUMP] = END_JUMP, [FLOW_RETURN] = END_RETURN, [FLOW_STOP] = END_UNSAFE};
    Instruction instruction;
    const bool is_known = decode_flow(code, address, &instruction);
    InstructionFlow flow = {instruction.next,
                            instruction.target.address,
                            ends[instruction.flow],
                            falls_through(&instruction),
                            is_arithmetic(&instruction),
                            is_repeated(&instruction),
                            !is_known};
    if (flow.end == END_JUMP && !instruction.info.raw.imm[0].is_relative)
        flow.end = END_COMPUTED_JUMP;
    if (instruction.info.mnemonic == ZYDIS_MNEMONIC_SYSCALL) flow.end = END_SYSCALL;
    if (is_unsafe(&instruction)) flow.end = END_UNSAFE;
    return flow;
}

uint64_t after_padding(const Code *code, uint64_t address) {
    return skip_padding(code, address, code->range.end);
}
