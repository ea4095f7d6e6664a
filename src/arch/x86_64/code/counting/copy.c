/* Lays out a counting copy: the ways into, between and out of its blocks, which keep their order.
   A tight loop keeps its very bytes and its alignment: it is counted on the way in and out, from
   its induction register. */
#include "code/counting/layout.h"

#include <string.h>

/* Of a 32-bit register only the distance modulo 2^32 is sure. With a larger step than this, a loop
   could go further than that in one burst. */
enum { LARGEST_32_BIT_STEP = 4 };
enum { CACHE_LINE_BYTES = 64 };

static bool enters_loop(const Layout *layout, int32_t from, int32_t to) {
    const int32_t loop = loop_of(layout, to);
    return loop != NO_LOOP && !graph_loop_has(layout->graph, loop, from);
}

static bool edge_has_counters(const Layout *layout, int32_t from, int32_t to) {
    return enters_loop(layout, from, to) ||
           induction_around(layout, from) != induction_around(layout, to);
}

/* Either block may be NO_BLOCK. If `from` has no other way on, `own` is its counter; else 0. */
static void emit_edge(Layout *layout, int32_t from, int32_t to, uint64_t origin, uint32_t own) {
    Assembler *out = &layout->out;
    const unsigned first_point = out->copy->points->len;
    const bool flags_are_dead = to != NO_BLOCK && !layout->live[to];
    const LoopPlan *left = induction_around(layout, from);
    const LoopPlan *entered = induction_around(layout, to);
    const CopyPoint between = state_in(layout, NO_BLOCK, origin);
    out->state = state_in(layout, from, origin);
    if (left && left != entered)
        emit_add_register(out, left->counter + 1, left->induction.base, flags_are_dead, between);
    for (int32_t loop = loop_of(layout, to);
         loop != NO_LOOP && !graph_loop_has(layout->graph, loop, from);
         loop = graph_loop(layout->graph, loop)->parent) {
        const Range header =
            graph_block(layout->graph, graph_loop(layout->graph, loop)->header)->range;
        if (own && !meaning_of(layout, own)->enters) {
            meaning_of(layout, own)->enters = header.start;
            continue;
        }
        own = new_counter(layout, (CounterMeaning){COUNTS_ENTRIES, .range = header});
        meaning_of(layout, own)->enters = header.start;
        emit_increment(out, own, flags_are_dead, between);
    }
    if (entered && entered != left)
        emit_add_register(out, entered->counter, entered->induction.base, flags_are_dead,
                          state_in(layout, to, origin));
    /* As much again is spent on leaving. */
    if (own) meaning_of(layout, own)->added += 2 * (out->copy->points->len - first_point);
}

/* `opcode` jumps to a block, by a short displacement if that is known to do. */
static void emit_jump_to_block(Layout *layout, const char *opcode, int32_t to) {
    Assembler *out = &layout->out;
    const uint32_t known = layout->offsets[to];
    if (known && here(out) + 2 - known <= 128)
        EMIT(out, opcode[1] ? (uint8_t)(0x70 | (opcode[1] & 15)) : 0xeb,
             (uint8_t)(known - (here(out) + 2)));
    else
        do_later(layout, (Later){LATER_BLOCK, emit_relative(out, opcode, 0), .to = to});
}

/* Its displacement is aligned, so that one store redirects it. */
void emit_exit(Layout *layout, uint64_t target) {
    emit_alignment(&layout->out, 4, 3);
    do_later(layout,
             (Later){LATER_EXIT, emit_relative(&layout->out, OPCODE_JUMP, 0), .address = target});
}

static void emit_goto(Layout *layout, int32_t to, uint64_t origin) {
    if (to == NO_BLOCK)
        emit_exit(layout, origin);
    else
        emit_jump_to_block(layout, OPCODE_JUMP, to);
}

void emit_branch(Layout *layout, int32_t index, const Instruction *instruction) {
    Assembler *out = &layout->out;
    const Block *block = graph_block(layout->graph, index);
    const uint8_t opcode = instruction->info.opcode;
    const Later edge = {LATER_EDGE, 0, index, block->taken, block->target};
    if (opcode >= 0x70 && opcode <= 0x8f) {
        const char near[] = {0x0f, (char)(0x80 | (opcode & 15)), 0};
        if (block->taken != NO_BLOCK && !edge_has_counters(layout, index, block->taken)) {
            emit_jump_to_block(layout, near, block->taken);
            return;
        }
        emit_relative(out, near, 0);
    } else {
        /* loop and jrcxz have no long form, so they jump over a jump. */
        uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
        memcpy(bytes, bytes_of(layout, instruction), instruction->info.length);
        bytes[instruction->info.length - 1] = 2;
        emit(out, bytes, instruction->info.length);
        out->state = state_in(layout, index, block->range.end);
        EMIT(out, 0xeb, 5);
        out->state = state_in(layout, index, block->target);
        emit_relative(out, OPCODE_JUMP, 0);
    }
    do_later(layout, edge);
    AT(layout->later, Later, layout->later->len - 1)->end = here(out);
}

/* A way into a block from outside the graph, or from the call before it. */
static void emit_entry(Layout *layout, int32_t from, int32_t to, uint64_t origin, uint32_t own) {
    CopyEntry entry = {.origin = origin};
    layout->out.state = (CopyPoint){.origin = origin};
    emit_pad(&layout->out, &entry);
    entry.direct = to == NO_BLOCK ? 0 : here(&layout->out);
    emit_edge(layout, from, to, origin, own);
    g_array_append_val(layout->out.copy->entries, entry);
}

/* Returns whether the copy falls into the next block. */
static bool emit_block(Layout *layout, int32_t index) {
    Assembler *out = &layout->out;
    const Block *block = graph_block(layout->graph, index);
    uint32_t counter = 0;
    out->state = state_in(layout, index, block->range.start);
    if (block->end == END_UNSAFE) {
        emit_leave(out, out->place->stops[STOP_UNSAFE]);
        return false;
    }
    if (block->end == END_SYSCALL) {
        out->state.flags = POINT_IS_ENTRY;
        emit_syscall(out, block->range.end);
    } else {
        counter = emit_body(layout, index);
    }
    if (block->end == END_COMPUTED_JUMP || block->end == END_RETURN) return false;
    const int32_t to = block->end == END_JUMP ? block->taken : block->next;
    const uint64_t origin = block->end == END_JUMP ? block->target : block->range.end;
    if (block->end == END_CALL && to == NO_BLOCK) return false;
    if (block->end == END_CALL)
        emit_entry(layout, index, to, origin, counter);
    else
        emit_edge(layout, index, to, origin, block->end == END_BRANCH ? 0 : counter);
    if (to == index + 1) return true;
    emit_goto(layout, to, origin);
    return false;
}

static void emit_blocks(Layout *layout) {
    Assembler *out = &layout->out;
    bool is_fallen_into = false;
    for (int32_t i = 0; i < (int32_t)layout->graph->blocks->len; i++) {
        const Block *block = graph_block(layout->graph, i);
        const uint64_t start = block->range.start;
        if (block->is_seed && is_fallen_into)
            do_later(layout, (Later){LATER_PAD, .to = i, .address = start});
        else if (block->is_seed)
            emit_entry(layout, NO_BLOCK, i, start, 0);
        out->state = state_in(layout, i, start);
        if (induction_around(layout, i) && !layout->loops[block->loop].is_aligned) {
            emit_alignment(out, CACHE_LINE_BYTES, start % CACHE_LINE_BYTES);
            layout->loops[block->loop].is_aligned = true;
        }
        layout->offsets[i] = here(out);
        if (!induction_around(layout, i))
            g_array_append_vals(out->copy->entries, &(CopyEntry){start, here(out), 0, 0}, 1);
        is_fallen_into = emit_block(layout, i);
    }
}

static uint32_t emit_exit_stub(Layout *layout, const Later *later) {
    Assembler *out = &layout->out;
    uint32_t stub =
        (uint32_t)(uintptr_t)g_hash_table_lookup(layout->exit_stubs, KEY(later->address));
    if (!stub) {
        stub = here(out);
        g_hash_table_insert(layout->exit_stubs, KEY(later->address), KEY(stub));
        out->state = (CopyPoint){.origin = later->address};
        emit_leave(out, out->place->look_up);
    }
    g_array_append_vals(out->copy->exits, &(CopyExit){later->address, later->end - 4, stub}, 1);
    return stub;
}

static void emit_later(Layout *layout, Later later) {
    Assembler *out = &layout->out;
    uint32_t start = here(out);
    switch (later.kind) {
    case LATER_BLOCK:
        start = layout->offsets[later.to];
        break;
    case LATER_EDGE:
        emit_edge(layout, later.from, later.to, later.address, 0);
        emit_goto(layout, later.to, later.address);
        break;
    case LATER_EXIT:
        start = emit_exit_stub(layout, &later);
        break;
    case LATER_WORD:
        emit_word(out, later.address);
        break;
    case LATER_PAD:
        emit_entry(layout, NO_BLOCK, later.to, later.address, 0);
        emit_goto(layout, later.to, later.address);
        return;
    }
    set_displacement(out, later.end, start);
}

static void plan_loops(Layout *layout) {
    for (int32_t i = 0; i < (int32_t)layout->graph->loops->len; i++) {
        const Loop *loop = graph_loop(layout->graph, i);
        if (loop->has_inner_loops || loop->has_repeats || !loop->is_closed) continue;
        const Induction induction = find_induction(layout->graph, i);
        if (!induction.step || induction.is_in_memory ||
            (induction.bits == 32 && ABS(induction.step) > LARGEST_32_BIT_STEP))
            continue;
        const CounterMeaning meaning = {COUNTS_INDUCTION,
                                        .range = graph_block(layout->graph, induction.block)->range,
                                        .step = induction.step, .bits = induction.bits};
        layout->loops[i] = (LoopPlan){induction, new_counter(layout, meaning), false};
        new_counter(layout, (CounterMeaning){.kind = COUNTS_NOTHING});
    }
}

bool copy_graph(const FlowGraph *graph, const CopyPlace *place, Copy *copy) {
    g_autofree Flags *live = flags_live_into_blocks(graph);
    g_autofree LoopPlan *loops = g_new0(LoopPlan, graph->loops->len + 1);
    g_autofree uint32_t *offsets = g_new0(uint32_t, graph->blocks->len);
    g_autoptr(GArray) later = ARRAY_OF(Later);
    g_autoptr(GHashTable) exit_stubs = number_table_new(NULL);
    Layout layout = {.out = {place, copy, {0}},
                     .graph = graph,
                     .live = live,
                     .loops = loops,
                     .offsets = offsets,
                     .later = later,
                     .exit_stubs = exit_stubs};
    plan_loops(&layout);
    emit_blocks(&layout);
    for (unsigned i = 0; i < later->len; i++) emit_later(&layout, *AT(later, Later, i));
    return !layout.is_out_of_reach;
}
