/* Between Zydis's names for general registers, DWARF's numbers and the instructions' own. */
#pragma once

#include "code/isa/decode.h"

enum { NO_REGISTER = -1 };

/* The two orders differ only among the first eight. */
static inline unsigned encoded_register(unsigned number) {
    static const uint8_t codes[] = {0, 2, 1, 3, 6, 7, 5, 4};
    return number < G_N_ELEMENTS(codes) ? codes[number] : number;
}

static inline ZydisRegister whole_register(ZydisRegister part) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    return whole ? whole : part;
}

/* The number of the general register that `part` is some of, or NO_REGISTER. */
static inline int general_register(ZydisRegister part) {
    static const uint8_t numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    const ZydisRegister whole = whole_register(part);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return NO_REGISTER;
    const unsigned code = whole - ZYDIS_REGISTER_RAX;
    return code < G_N_ELEMENTS(numbers) ? numbers[code] : (int)code;
}

static inline bool is_preserved_register(unsigned number) {
    for (unsigned i = 0; i < CPU_PRESERVED; i++)
        if (cpu_preserved_register(i) == number) return true;
    return false;
}

static inline bool is_written(const ZydisDecodedOperand *operand) {
    return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static inline bool is_read(const ZydisDecodedOperand *operand) {
    return operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
}

/* The general register that an operand is, or NO_REGISTER. */
static inline int operand_register(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? general_register(operand->reg.value)
                                                        : NO_REGISTER;
}

/* Whether an operand is a variable in the function's frame. */
static inline bool is_stack_slot(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index &&
           operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
           (operand->mem.base == ZYDIS_REGISTER_RSP || operand->mem.base == ZYDIS_REGISTER_RBP);
}
