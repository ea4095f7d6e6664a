#include "code/isa/decode.h"

static const ZydisDecoder *decoder(void) {
    static ZydisDecoder shared;
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        ZydisDecoderInit(&shared, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        g_once_init_leave(&ready, 1);
    }
    return &shared;
}

static Flow flow_of(const ZydisDecodedInstruction *info) {
    switch (info->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return FLOW_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_STOP;
    default:
        return info->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
    }
}

uint64_t rip_relative_address(const Instruction *instruction) {
    const ZydisDecodedInstruction *info = &instruction->info;
    const bool is_rip_relative = info->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
                                 info->raw.modrm.mod == 0 && info->raw.modrm.rm == 5;
    return is_rip_relative ? instruction->next + (uint64_t)info->raw.disp.value : 0;
}

bool decode_flow(const Code *code, uint64_t address, Instruction *instruction) {
    instruction->address = address;
    instruction->target = (Target){0};
    if (!range_has(code->range, address) ||
        ZYAN_FAILED(ZydisDecoderDecodeInstruction(decoder(), &instruction->context,
                                                  code->bytes + (address - code->range.start),
                                                  code->range.end - address, &instruction->info))) {
        instruction->info = (ZydisDecodedInstruction){0};
        instruction->next = address + 1;
        instruction->flow = FLOW_STOP;
        return false;
    }
    const ZydisDecodedInstruction *info = &instruction->info;
    instruction->next = address + info->length;
    instruction->flow = flow_of(info);
    if (info->raw.imm[0].is_relative)
        instruction->target.address = instruction->next + (uint64_t)info->raw.imm[0].value.s;
    else if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
        instruction->target.pointer = rip_relative_address(instruction);
    return true;
}

bool decode(const Code *code, uint64_t address, Instruction *instruction) {
    return decode_flow(code, address, instruction) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(decoder(), &instruction->context,
                                                   &instruction->info, instruction->operands,
                                                   instruction->info.operand_count));
}

uint64_t skip_padding(const Code *code, uint64_t address, uint64_t limit) {
    Instruction instruction;
    while (address < limit && range_has(code->range, address)) {
        if (code->bytes[address - code->range.start] == 0) {
            address++; /* linkers fill the space between sections with zeros */
            continue;
        }
        decode_flow(code, address, &instruction);
        if (instruction.info.mnemonic != ZYDIS_MNEMONIC_NOP &&
            instruction.info.mnemonic != ZYDIS_MNEMONIC_INT3)
            break;
        address = instruction.next;
    }
    return MIN(address, limit);
}
