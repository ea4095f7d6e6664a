#include "code/counting/induction.h"

#include "code/counting/registers.h"

/* A register that holds a stack slot's value plus a constant, as in unoptimised code. */
typedef struct {
    uint64_t slot; /* see variable_of; 0 if it holds something else */
    int64_t added;
} Loaded;

typedef struct {
    const FlowGraph *graph;
    GHashTable *writes; /* variable -> how many instructions change it */
    GArray *candidates; /* Inductions */
    Loaded loaded[CPU_REGISTERS];
} Scan;

static uint64_t variable(bool is_in_memory, unsigned base, int32_t offset) {
    return (uint64_t)(uint32_t)offset << 32 | (unsigned)is_in_memory << 8 | (base + 1);
}

/* A number for a general register or a stack slot; 0 for any other operand. */
static uint64_t variable_of(const ZydisDecodedOperand *operand) {
    if (is_stack_slot(operand))
        return variable(true, general_register(operand->mem.base),
                        (int32_t)operand->mem.disp.value);
    const int number = operand_register(operand);
    return number == NO_REGISTER ? 0 : variable(false, number, 0);
}

/* The constant that an instruction adds to its first operand, or 0. */
static int64_t constant_step(const Instruction *instruction) {
    const ZydisDecodedOperand *second = &instruction->operands[1];
    const bool has_constant = instruction->info.operand_count_visible == 2 &&
                              second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (instruction->info.mnemonic) {
    case ZYDIS_MNEMONIC_INC:
        return 1;
    case ZYDIS_MNEMONIC_DEC:
        return -1;
    case ZYDIS_MNEMONIC_ADD:
        return has_constant ? (int32_t)second->imm.value.s : 0;
    case ZYDIS_MNEMONIC_SUB:
        return has_constant ? -(int64_t)(int32_t)second->imm.value.s : 0;
    case ZYDIS_MNEMONIC_LEA:
        return !second->mem.index && instruction->info.address_width == 64 &&
                       general_register(second->mem.base) == operand_register(instruction->operands)
                   ? second->mem.disp.value
                   : 0;
    default:
        return 0;
    }
}

static void count_write(Scan *scan, uint64_t written) {
    const uintptr_t before = (uintptr_t)g_hash_table_lookup(scan->writes, KEY(written));
    g_hash_table_insert(scan->writes, KEY(written), KEY(before + 1));
}

static void scan_instruction(Scan *scan, int32_t block, const Instruction *instruction) {
    const ZydisDecodedOperand *operands = instruction->operands;
    const bool is_move = instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV;
    const int to = instruction->info.operand_count ? operand_register(&operands[0]) : NO_REGISTER;
    const int from = is_move ? operand_register(&operands[1]) : NO_REGISTER;
    int64_t step = constant_step(instruction);
    Loaded result = {0};
    if (is_move && is_stack_slot(&operands[1])) result.slot = variable_of(&operands[1]);
    if (step && to != NO_REGISTER)
        result = (Loaded){scan->loaded[to].slot, scan->loaded[to].added + step};
    if (from != NO_REGISTER && is_stack_slot(operands) &&
        scan->loaded[from].slot == variable_of(operands))
        step = scan->loaded[from].added;

    for (unsigned i = 0; i < instruction->info.operand_count; i++) {
        if (!is_written(&operands[i]) || !variable_of(&operands[i])) continue;
        count_write(scan, variable_of(&operands[i]));
        const int number = operand_register(&operands[i]);
        if (number != NO_REGISTER) scan->loaded[number] = i == 0 ? result : (Loaded){0};
    }
    /* The decoder does not say that cmps and scas move their pointers. */
    if (instruction->info.meta.category == ZYDIS_CATEGORY_STRINGOP)
        for (unsigned number = RSI; number <= RDI; number++) {
            count_write(scan, variable(false, number, 0));
            scan->loaded[number] = (Loaded){0};
        }
    if (!step || !variable_of(operands) || operands->size < 32 || to == RSP) return;
    const bool is_in_memory = to == NO_REGISTER;
    const Induction found = {step,
                             instruction->address,
                             block,
                             is_in_memory ? (int32_t)operands->mem.disp.value : 0,
                             (uint8_t)(is_in_memory ? general_register(operands->mem.base) : to),
                             (uint8_t)operands->size,
                             is_in_memory};
    g_array_append_val(scan->candidates, found);
}

/* 0 for one that will not do. */
static unsigned merit(const Scan *scan, int32_t index, const Induction *candidate) {
    const Loop *loop = graph_loop(scan->graph, index);
    const uint64_t own = variable(candidate->is_in_memory, candidate->base, candidate->offset);
    if (g_hash_table_lookup(scan->writes, KEY(own)) != KEY(1) ||
        graph_block(scan->graph, candidate->block)->loop != index ||
        (!loop->is_closed && !candidate->is_in_memory && !is_preserved_register(candidate->base)))
        return 0;
    /* Optimised code may walk an array with rbp. */
    if (candidate->is_in_memory && candidate->base != RSP &&
        g_hash_table_contains(scan->writes, KEY(variable(false, candidate->base, 0))))
        return 0;
    const bool is_always_run = candidate->block == loop->header || candidate->block == loop->latch;
    return 1 + 4 * is_always_run + 2 * !candidate->is_in_memory + (candidate->bits == 64);
}

Induction find_induction(const FlowGraph *graph, int32_t loop) {
    g_autoptr(GHashTable) writes = number_table_new(NULL);
    g_autoptr(GArray) candidates = ARRAY_OF(Induction);
    Scan scan = {graph, writes, candidates, {{0}}};
    for (int32_t i = 0; i < (int32_t)graph->blocks->len; i++) {
        if (!graph_loop_has(graph, loop, i)) continue;
        const Range range = graph_block(graph, i)->range;
        for (unsigned j = 0; j < CPU_REGISTERS; j++) scan.loaded[j] = (Loaded){0};
        Instruction instruction;
        for (uint64_t at = range.start; at < range.end; at = instruction.next)
            if (decode(&graph->code, at, &instruction)) scan_instruction(&scan, i, &instruction);
    }
    Induction best = {0};
    unsigned best_merit = 0;
    for (unsigned i = 0; i < candidates->len; i++) {
        const unsigned own = merit(&scan, loop, AT(candidates, Induction, i));
        if (own > best_merit) best = *AT(candidates, Induction, i);
        best_merit = MAX(best_merit, own);
    }
    return best;
}
