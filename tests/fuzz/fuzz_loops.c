/* Machine code, given to all that finds, copies and studies loops. The first three bytes choose
   where it lies, an address in it, and the values in registers, memory and counters. */
#include "fuzz.h"

#include "code/counting/accesses.h"
#include "code/counting/copy.h"
#include "code/counting/induction.h"

enum { CHOICES = 3, MOST_BYTES = 2048, FIRST_COUNTER = 1, FIRST_OFFSET = 64 };

static void check_graph(const FlowGraph *graph) {
    for (int32_t i = 0; i < (int32_t)graph->blocks->len; i++) {
        const Block *block = graph_block(graph, i);
        g_assert_true(range_has(block->range, block->last));
        g_assert_cmpuint(block->range.end, <=, graph->code.range.end);
        g_assert_cmpint(graph_block_at(graph, block->range.start), ==, i);
        g_assert_true(block->end < END_SYSCALL || block->last == block->range.start);
        if (block->next != NO_BLOCK)
            g_assert_cmpuint(graph_block(graph, block->next)->range.start, ==, block->range.end);
        if (block->taken != NO_BLOCK)
            g_assert_cmpuint(graph_block(graph, block->taken)->range.start, ==, block->target);
    }
    for (int32_t i = 0; i < (int32_t)graph->loops->len; i++) {
        const Loop *loop = graph_loop(graph, i);
        g_assert_cmpint(loop->parent, <, i);
        g_assert_cmpint(graph_block(graph, loop->header)->loop, ==, i);
        g_assert_true(graph_loop_has(graph, i, loop->latch));
    }
}

/* Each point must be one whole instruction, or a signal there could not be undone. */
static void check_points(const Copy *copy) {
    const Code code = {{FIRST_OFFSET, FIRST_OFFSET + copy->bytes->len}, copy->bytes->data};
    uint64_t reached = FIRST_OFFSET;
    for (unsigned i = 0; i < copy->points->len; i++) {
        const CopyPoint *point = AT(copy->points, CopyPoint, i);
        g_assert_cmpuint((point->offset - reached) % sizeof(uint64_t), ==, 0); /* words of data */
        g_assert_cmpuint(point->offset, >=, reached);
        const InstructionFlow flow = instruction_flow(&code, point->offset);
        g_assert_false(flow.is_unknown);
        g_assert_true(flow.end != END_CALL && flow.end != END_RETURN);
        g_assert_true(!(point->flags & POINT_IS_ENTRY) || !point->saved);
        g_assert_cmpuint(point->induction_counter + 1, <=, MAX(copy->counters->len, 1));
        reached = flow.next;
    }
}

static void check_copy(const FlowGraph *graph) {
    const CopyPlace place = {.view = graph->code.range.start + (1 << 20),
                             .offset = FIRST_OFFSET,
                             .first_counter = FIRST_COUNTER};
    g_auto(Copy) copy = copy_new();
    if (!copy_graph(graph, &place, &copy)) return;
    check_points(&copy);
    for (unsigned i = 0; i < copy.exits->len; i++)
        g_assert_cmpuint(AT(copy.exits, CopyExit, i)->site % 4, ==, 0);
    for (unsigned i = 0; i < copy.counters->len; i++) {
        const CounterMeaning *meaning = AT(copy.counters, CounterMeaning, i);
        if (meaning->kind != COUNTS_BLOCK && meaning->kind != COUNTS_INDUCTION) continue;
        const CodeWork work =
            block_work_before(&graph->code, meaning->range.start, meaning->range.end);
        g_assert_cmpmem(&work, sizeof work, &meaning->work, sizeof work);
    }
}

static bool read_any(StackMemory *memory, uint64_t address, uint64_t *word) {
    (void)memory;
    *word = address * address >> address / 8 % 64;
    return address % 7 != 0;
}

static void study_loops(const FlowGraph *graph, uint64_t address, uint8_t choice) {
    g_autofree uint64_t *executions = g_new(uint64_t, graph->blocks->len);
    for (unsigned i = 0; i < graph->blocks->len; i++) executions[i] = (i + 1) * choice % 11;
    for (int32_t i = 0; i < (int32_t)graph->loops->len; i++) {
        const Induction induction = find_induction(graph, i);
        g_assert_true(!induction.step || graph_block(graph, induction.block)->loop == i);
        uint32_t steps[CHAIN_KINDS];
        find_chain(graph, executions, i, steps);
    }
    Frame frame = {address | SITE_INTERRUPTED, choice & 1 ? 1 << CPU_SP : UINT16_MAX, {0}};
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        frame.registers[i] = ((uint64_t)choice - 128) << i * choice % 64;
    uint64_t steps = 0;
    g_autoptr(GArray) accesses = follow_addresses(
        &(LoopView){graph, executions, 0, &(StackMemory){read_any}}, &frame, &steps);
    accesses_group(accesses);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint64_t bases[] = {0x401000, 0, 0x7fffffffe000};
    if (size <= CHOICES || size > MOST_BYTES) return 0;
    const uint64_t base = bases[data[0] % G_N_ELEMENTS(bases)];
    const Code code = {{base, base + size - CHOICES}, data + CHOICES};
    const uint64_t address = base + data[1] % (size - CHOICES);

    g_autoptr(FlowGraph) whole = graph_of_function(code);
    check_graph(whole);
    check_copy(whole);
    study_loops(whole, address, data[2]);

    g_autoptr(GHashTable) ends = number_table_new(NULL);
    g_hash_table_add(ends, KEY(base + data[2]));
    g_autoptr(FlowGraph) part = graph_from_seeds(code, (uint64_t[]){address, base}, 2, ends);
    check_graph(part);
    check_copy(part);
    return 0;
}
