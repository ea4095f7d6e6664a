/* Runs a loop's usual path several times, and keeps for each vector register and fixed address the
   arithmetic that its value has been through. What keeps growing is carried between iterations. */
#include "code/counting/accesses.h"
#include "code/counting/registers.h"
#include "code/isa/arithmetic.h"

#include <string.h>

/* Values may rotate among registers, so the growth is taken over several iterations. */
enum { SETTLING_ITERATIONS = 2, MEASURED_ITERATIONS = 2, MAX_PATH_BLOCKS = 256 };

typedef struct {
    uint32_t steps[CHAIN_KINDS];
} Chain;

typedef struct {
    GHashTable *chains; /* see place_of -> Chain */
    uint32_t changed;   /* a bit for each general register that the loop writes */
} Tracker;

/* Only to choose among chains: these are typical cycles. */
static uint32_t length_of(const Chain *chain) {
    return 3 * chain->steps[CHAIN_ADDS] + 4 * chain->steps[CHAIN_MULTIPLIES] +
           14 * chain->steps[CHAIN_DIVIDES] + 6 * chain->steps[CHAIN_RELOADS];
}

static bool is_fixed(const Tracker *tracker, ZydisRegister name) {
    const int number = general_register(name);
    return !name || name == ZYDIS_REGISTER_RIP ||
           (number != NO_REGISTER && (number == RSP || !(tracker->changed >> number & 1)));
}

/* A number for a vector register or for memory at a fixed address; else 0. */
static uint64_t place_of(const Tracker *tracker, const Instruction *instruction,
                         const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        const ZydisRegister whole = whole_register(operand->reg.value);
        return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_ZMM ? whole : 0;
    }
    if (!is_memory_access(instruction, operand) || !is_fixed(tracker, operand->mem.base) ||
        !is_fixed(tracker, operand->mem.index))
        return 0;
    const uint64_t offset = operand->mem.base == ZYDIS_REGISTER_RIP
                                ? rip_relative_address(instruction)
                                : (uint64_t)operand->mem.disp.value;
    return offset << 32 | 1U << 31 | (uint64_t)operand->mem.base << 16 | operand->mem.index;
}

static bool is_zeroing(const Instruction *instruction) {
    const unsigned count = instruction->info.operand_count_visible;
    const ZydisDecodedOperand *last = &instruction->operands[count ? count - 1 : 0];
    return count >= 2 && strstr(ZydisMnemonicGetString(instruction->info.mnemonic), "xor") &&
           last->type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == last->type &&
           last[-1].reg.value == last->reg.value;
}

static void execute(Tracker *tracker, const Instruction *instruction) {
    const ZydisDecodedOperand *operands = instruction->operands;
    Chain longest = {0};
    for (unsigned i = 0; i < instruction->info.operand_count && !is_zeroing(instruction); i++) {
        const Chain *source =
            g_hash_table_lookup(tracker->chains, KEY(place_of(tracker, instruction, &operands[i])));
        if (source && is_read(&operands[i]) && length_of(source) > length_of(&longest))
            longest = *source;
    }
    const ChainStep step = arithmetic_step(instruction);
    if (step != CHAIN_KINDS) longest.steps[step]++;
    for (unsigned i = 0; i < instruction->info.operand_count; i++) {
        if (!is_written(&operands[i])) continue;
        const int number = operand_register(&operands[i]);
        if (number != NO_REGISTER) tracker->changed |= 1U << number;
        const uint64_t place = place_of(tracker, instruction, &operands[i]);
        Chain result = longest;
        result.steps[CHAIN_RELOADS] += operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY;
        if (place)
            g_hash_table_insert(tracker->chains, KEY(place), copy_of(&result, sizeof result));
    }
}

/* False if the usual path does not come round. */
static bool iterate(Tracker *tracker, const FlowGraph *graph, const uint64_t *executions,
                    int32_t loop) {
    const int32_t header = graph_loop(graph, loop)->header;
    int32_t block = header;
    for (unsigned i = 0; i < MAX_PATH_BLOCKS && block != NO_BLOCK; i++) {
        const Range range = graph_block(graph, block)->range;
        Instruction instruction;
        for (uint64_t at = range.start; at < range.end; at = instruction.next)
            if (decode(&graph->code, at, &instruction)) execute(tracker, &instruction);
        block = graph_usual_successor(graph, executions, loop, block);
        if (block == header) return true;
    }
    return false;
}

static Chain longest_chain(const Tracker *tracker) {
    Chain longest = {0};
    GHashTableIter walk;
    gpointer chain = NULL;
    for (g_hash_table_iter_init(&walk, tracker->chains);
         g_hash_table_iter_next(&walk, NULL, &chain);)
        if (length_of(chain) > length_of(&longest)) longest = *(Chain *)chain;
    return longest;
}

void find_chain(const FlowGraph *graph, const uint64_t *executions, int32_t loop,
                uint32_t steps[CHAIN_KINDS]) {
    g_autoptr(GHashTable) chains = number_table_new(g_free);
    Tracker tracker = {chains, 0};
    for (unsigned i = 0; i < CHAIN_KINDS; i++) steps[i] = 0;
    /* The first round only finds the registers that change. */
    if (!iterate(&tracker, graph, executions, loop)) return;
    g_hash_table_remove_all(chains);
    for (unsigned i = 0; i < SETTLING_ITERATIONS; i++) iterate(&tracker, graph, executions, loop);
    /* With this start, what is carried outruns all that is worked out afresh in each iteration. */
    GHashTableIter walk;
    gpointer chain = NULL;
    for (g_hash_table_iter_init(&walk, chains); g_hash_table_iter_next(&walk, NULL, &chain);)
        *(Chain *)chain = (Chain){{[CHAIN_RELOADS] = 1 << 20}};
    for (unsigned i = 0; i < SETTLING_ITERATIONS; i++) iterate(&tracker, graph, executions, loop);
    const Chain before = longest_chain(&tracker);
    for (unsigned i = 0; i < MEASURED_ITERATIONS; i++) iterate(&tracker, graph, executions, loop);
    const Chain after = longest_chain(&tracker);
    for (unsigned i = 0; i < CHAIN_KINDS; i++)
        if (after.steps[i] > before.steps[i])
            steps[i] = (after.steps[i] - before.steps[i]) / MEASURED_ITERATIONS;
}
