/* The work of one x86-64 instruction, and how much of it depends on a register. */
#pragma once

#include "code/isa/decode.h"
#include "code/isa/work.h"

typedef enum {
    AMOUNT_FIXED,
    AMOUNT_BY_MASK,  /* the low `lanes` bits of an AVX-512 mask register */
    AMOUNT_BY_SIGNS, /* the signs of the first `lanes` elements of a vector register */
    AMOUNT_BY_RCX,   /* a repeated string instruction */
} AmountKind;

/* Has no padding, so that two compare with memcmp. */
typedef struct {
    uint32_t kind;
    uint32_t source; /* a ZydisRegister */
    uint32_t lanes;
    uint32_t element_bits; /* of AMOUNT_BY_SIGNS */
} Amount;

typedef struct {
    CodeWork fixed;
    Amount amount;
    CodeWork each; /* for each lane that is on, or each repetition */
} InstructionWork;

/* The instruction must have its operands. */
InstructionWork instruction_work(const Instruction *instruction);

/* Whether it has flops, or other arithmetic. This needs no operands. */
bool is_arithmetic(const Instruction *instruction);

/* Whether it is a string instruction with a prefix to repeat it. This needs no operands. */
bool is_repeated(const Instruction *instruction);

/* The kind of step that its arithmetic is, or CHAIN_KINDS if it has no flops. */
ChainStep arithmetic_step(const Instruction *instruction);

/* Whether the operand is memory that is really read or written. */
bool is_memory_access(const Instruction *instruction, const ZydisDecodedOperand *operand);
