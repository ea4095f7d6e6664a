/* One instruction, and where control goes after it. */
#pragma once

#include "code/isa/analysis.h"

#include <Zydis/Zydis.h>

typedef enum { FLOW_NEXT, FLOW_CALL, FLOW_BRANCH, FLOW_JUMP, FLOW_RETURN, FLOW_STOP } Flow;

typedef struct {
    uint64_t address;
    uint64_t next;
    Flow flow;
    Target target; /* of a call, branch or jump */
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderContext context;
} Instruction;

/* Leaves `operands` unset. Undecodable bytes give false, and a one-byte FLOW_STOP. */
bool decode_flow(const Code *code, uint64_t address, Instruction *instruction);
/* As decode_flow, with `operands`. */
bool decode(const Code *code, uint64_t address, Instruction *instruction);

static inline bool falls_through(const Instruction *instruction) {
    return instruction->flow <= FLOW_BRANCH;
}

/* The first address from `address` that is not alignment padding, up to `limit`. */
uint64_t skip_padding(const Code *code, uint64_t address, uint64_t limit);

/* The address that a rip-relative operand names, or 0. */
uint64_t rip_relative_address(const Instruction *instruction);
