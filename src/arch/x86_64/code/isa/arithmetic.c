/* A flop is one lane of an add, subtract, multiply, divide or square root, and a fused multiply-add
   is two. x86 spells these regularly, as in "vfnmadd231pd", so they are told by their names. */
#include "code/isa/arithmetic.h"

#include <string.h>

typedef struct {
    uint8_t flops; /* of a lane */
    uint8_t step;
    uint8_t element_bits;
    bool is_scalar, is_dot_product, is_uncounted;
} Arithmetic;

static bool is_one_of(const char *word, size_t length, const char *const *words) {
    while (*words && (strlen(*words) != length || strncmp(*words, word, length) != 0)) words++;
    return *words != NULL;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static Arithmetic arithmetic_of_stem(const char *stem, size_t length) {
    while (length && g_ascii_isdigit(stem[length - 1])) length--;
    if (is_one_of(stem, length, WORDS("add", "sub", "addsub", "hadd", "hsub")))
        return (Arithmetic){.flops = 1, .step = CHAIN_ADDS};
    if (is_one_of(stem, length, WORDS("mul")))
        return (Arithmetic){.flops = 1, .step = CHAIN_MULTIPLIES};
    if (is_one_of(stem, length, WORDS("div", "sqrt")))
        return (Arithmetic){.flops = 1, .step = CHAIN_DIVIDES};
    if (is_one_of(stem, length,
                  WORDS("fmadd", "fmsub", "fnmadd", "fnmsub", "fmaddsub", "fmsubadd")))
        return (Arithmetic){.flops = 2, .step = CHAIN_MULTIPLIES};
    if (is_one_of(stem, length, WORDS("dp")))
        return (Arithmetic){.flops = 1, .step = CHAIN_MULTIPLIES, .is_dot_product = true};
    return (Arithmetic){0};
}

static Arithmetic arithmetic_named(const char *name) {
    static const char *const others[] = {"fadd",    "fiadd", "fsub",    "fisub",  "fmul",
                                         "fimul",   "fdiv",  "fidiv",   "fsqrt",  "tdpbf",
                                         "vdpbf16", "vfcm",  "vfmaddc", "vfmulc", "v4f"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (g_str_has_prefix(name, others[i])) return (Arithmetic){.is_uncounted = true};
    name += name[0] == 'v';
    const size_t length = strlen(name);
    if (length < 4 || !strchr("sp", name[length - 2]) || !strchr("sdh", name[length - 1]))
        return (Arithmetic){0};
    Arithmetic found = arithmetic_of_stem(name, length - 2);
    if (name[length - 1] == 'h') return (Arithmetic){.is_uncounted = found.flops > 0};
    found.is_scalar = name[length - 2] == 's';
    found.element_bits = name[length - 1] == 'd' ? 64 : 32;
    return found;
}

static Arithmetic arithmetic_of(const Instruction *instruction) {
    static Arithmetic table[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        for (unsigned i = 0; i < G_N_ELEMENTS(table); i++)
            table[i] = arithmetic_named(ZydisMnemonicGetString(i));
        g_once_init_leave(&ready, 1);
    }
    return table[instruction->info.mnemonic];
}

bool is_arithmetic(const Instruction *instruction) {
    const Arithmetic arithmetic = arithmetic_of(instruction);
    return arithmetic.flops || arithmetic.is_uncounted;
}

bool is_repeated(const Instruction *instruction) {
    return instruction->info.meta.category == ZYDIS_CATEGORY_STRINGOP &&
           instruction->info.attributes &
               (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

ChainStep arithmetic_step(const Instruction *instruction) {
    const Arithmetic arithmetic = arithmetic_of(instruction);
    return arithmetic.flops ? arithmetic.step : CHAIN_KINDS;
}

static unsigned register_bits(ZydisRegister name) {
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name);
}

static CodeWork flops_as_work(Arithmetic arithmetic, unsigned vector_bits, int64_t flops) {
    CodeWork work = {0};
    work.of[arithmetic.element_bits == 64 ? COUNT_DOUBLE : COUNT_SINGLE] = flops;
    work.of[arithmetic.is_scalar ? COUNT_SCALAR
            : vector_bits == 128 ? COUNT_128_BITS
            : vector_bits == 256 ? COUNT_256_BITS
                                 : COUNT_512_BITS] = flops;
    work.of[COUNT_FUSED] = arithmetic.flops == 2 ? flops : 0;
    work.of[COUNT_DIVIDES] = arithmetic.step == CHAIN_DIVIDES ? flops : 0;
    return work;
}

/* In each 128 bits it multiplies the lanes that its constant picks, and adds up all of them. */
static int64_t dot_product_flops(const Instruction *instruction, unsigned element_bits,
                                 unsigned vector_bits) {
    const unsigned lanes = 128 / element_bits;
    const uint64_t picked = instruction->info.raw.imm[0].value.u >> 4 & ((1U << lanes) - 1);
    return (int64_t)vector_bits / 128 * (__builtin_popcountll(picked) + lanes - 1);
}

/* Padding, and hints to the caches. */
static bool only_names_memory(const ZydisDecodedInstruction *info) {
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_CLDEMOTE:
        return true;
    default:
        return info->mnemonic == ZYDIS_MNEMONIC_CLFLUSH ||
               info->meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512;
    }
}

bool is_memory_access(const Instruction *instruction, const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions &&
           (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) &&
           !only_names_memory(&instruction->info);
}

static const ZydisDecodedOperand *explicit_memory(const Instruction *instruction) {
    for (unsigned i = 0; i < instruction->info.operand_count_visible; i++)
        if (is_memory_access(instruction, &instruction->operands[i]))
            return &instruction->operands[i];
    return NULL;
}

/* The widest register operand holds the data, and the name gives the width of the indices. */
static unsigned gathered_lanes(const Instruction *instruction, const ZydisDecodedOperand *memory) {
    const char *name = ZydisMnemonicGetString(instruction->info.mnemonic);
    const unsigned index_bits = strstr(name, "erq") ? 64 : 32;
    unsigned data_bits = 0;
    for (unsigned i = 0; i < instruction->info.operand_count_visible; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            data_bits = MAX(data_bits, register_bits(instruction->operands[i].reg.value));
    return MIN(register_bits(memory->mem.index) / index_bits, data_bits / MAX(memory->size, 8));
}

/* How many elements of the memory operand a mask can turn off one by one; else 0. */
static unsigned maskable_elements(const Instruction *instruction,
                                  const ZydisDecodedOperand *memory) {
    if (!memory) return 0;
    if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) return gathered_lanes(instruction, memory);
    if (memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) return memory->element_count;
    switch (instruction->info.meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF: /* these read all of it, whatever the mask */
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E7NM:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
        return 0;
    default:
        return instruction->info.avx.broadcast.mode ? 0 : memory->element_count;
    }
}

static Amount amount_of(const Instruction *instruction, const ZydisDecodedOperand *memory,
                        unsigned flop_lanes) {
    const ZydisDecodedInstruction *info = &instruction->info;
    const ZydisDecodedOperand *operands = instruction->operands;
    if (is_repeated(instruction))
        return (Amount){.kind = AMOUNT_BY_RCX, .source = ZYDIS_REGISTER_RCX};
    const unsigned lanes = flop_lanes ? flop_lanes : maskable_elements(instruction, memory);
    if (!lanes) return (Amount){0};
    if (info->avx.mask.reg > ZYDIS_REGISTER_K0)
        return (Amount){AMOUNT_BY_MASK, info->avx.mask.reg, lanes, 0};
    switch (info->mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
        return (Amount){AMOUNT_BY_SIGNS, operands[1].reg.value, memory->size / 64U, 64};
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
        return (Amount){AMOUNT_BY_SIGNS, operands[1].reg.value, memory->size / 32U, 32};
    default:
        return info->meta.category == ZYDIS_CATEGORY_AVX2GATHER
                   ? (Amount){AMOUNT_BY_SIGNS, operands[2].reg.value, lanes, memory->size}
                   : (Amount){0};
    }
}

static void add_bytes(const Instruction *instruction, const ZydisDecodedOperand *operand,
                      InstructionWork *work) {
    const Amount amount = work->amount;
    int64_t bytes = operand->size / 8;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) bytes *= gathered_lanes(instruction, operand);
    const bool varies = amount.kind == AMOUNT_BY_MASK
                            ? maskable_elements(instruction, operand) == amount.lanes
                            : amount.kind != AMOUNT_FIXED;
    CodeWork *sum = varies ? &work->each : &work->fixed;
    if (varies && amount.lanes) bytes /= amount.lanes;
    const bool is_stored = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    /* xsave reads just one word of its area. */
    const ZydisInstructionCategory category = instruction->info.meta.category;
    const bool saves_state =
        is_stored && (category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ && !saves_state)
        sum->of[COUNT_LOADED] += bytes;
    if (is_stored) sum->of[COUNT_STORED] += bytes;
}

InstructionWork instruction_work(const Instruction *instruction) {
    const Arithmetic arithmetic = arithmetic_of(instruction);
    const unsigned vector_bits =
        arithmetic.flops ? register_bits(instruction->operands[0].reg.value) : 0;
    const unsigned lanes = !arithmetic.flops      ? 0
                           : arithmetic.is_scalar ? 1
                                                  : vector_bits / arithmetic.element_bits;
    InstructionWork work = {.amount = amount_of(instruction, explicit_memory(instruction), lanes)};
    if (arithmetic.is_dot_product)
        work.fixed =
            flops_as_work(arithmetic, vector_bits,
                          dot_product_flops(instruction, arithmetic.element_bits, vector_bits));
    else if (lanes && work.amount.kind == AMOUNT_BY_MASK)
        work.each = flops_as_work(arithmetic, vector_bits, arithmetic.flops);
    else if (lanes)
        work.fixed = flops_as_work(arithmetic, vector_bits, (int64_t)lanes * arithmetic.flops);
    work.fixed.of[COUNT_INSTRUCTIONS] = 1;
    /* Instructions stand in for time, and one string instruction can last for a whole burst. */
    work.each.of[COUNT_INSTRUCTIONS] = work.amount.kind == AMOUNT_BY_RCX;
    work.fixed.of[COUNT_UNCOUNTED] = arithmetic.is_uncounted;
    for (unsigned i = 0; i < instruction->info.operand_count; i++)
        if (is_memory_access(instruction, &instruction->operands[i]))
            add_bytes(instruction, &instruction->operands[i], &work);
    return work;
}

CodeWork work_of_instruction(const Code *code, uint64_t *address) {
    Instruction instruction;
    const bool is_known = decode(code, *address, &instruction);
    *address = instruction.next;
    if (!is_known) return (CodeWork){0};
    InstructionWork work = instruction_work(&instruction);
    work.each.of[COUNT_INSTRUCTIONS] = 0;
    code_work_add(&work.fixed, &work.each, MAX(work.amount.lanes, 1));
    return work.fixed;
}
