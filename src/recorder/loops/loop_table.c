#include "recorder/loops/loop_table.h"

#include "base/headroom.h"

#include <stdlib.h>

enum {
    MAX_FUNCTION_BYTES = 4 << 20,
    GRAPH_BYTES_PER_CODE_BYTE = 256, /* at most, while it is being made */
    MAX_STREAMS = 64,
    MAX_STREAM_ADDRESSES = 128,
    /* Following a loop's addresses may take this many instructions, and so many for each sample. */
    FIRST_STEPS = 20000,
    STEPS_PER_SNAPSHOT = 4,
    /* Only loops with one in this many of all instructions have their blocks written, unless they
       have flops. */
    SHARE_WORTH_BLOCKS = 200,
};

static void function_loops_free(void *pointer) {
    FunctionLoops *function = pointer;
    for (unsigned i = 0; i <= function->graph->loops->len; i++)
        g_clear_pointer(&function->loops[i].streams, g_hash_table_unref);
    graph_free(function->graph);
    g_free(function->executions);
    g_free(function->loops);
    g_free(function);
}

LoopTable loop_table_new(StreamWriter *stream, StackWriter *stacks) {
    return (LoopTable){stream,
                       stacks,
                       number_table_new(function_loops_free),
                       number_table_new(NULL),
                       g_ptr_array_new(),
                       0};
}

void loop_table_clear(LoopTable *table) {
    g_hash_table_unref(table->functions);
    g_hash_table_unref(table->sites);
    g_ptr_array_unref(table->written);
}

FunctionLoops *loop_table_function(LoopTable *table, const CodePoint *point) {
    const Function *function = point->info ? point->info->function : NULL;
    if (!function || function->range.end - function->range.start > MAX_FUNCTION_BYTES) return NULL;
    FunctionLoops *loops = g_hash_table_lookup(table->functions, function);
    if (loops) return loops;
    if (!memory_has_room(GRAPH_BYTES_PER_CODE_BYTE * (function->range.end - function->range.start)))
        return NULL;
    const Code *code = function->code;
    FlowGraph *graph = graph_of_function(
        (Code){function->range, code->bytes + (function->range.start - code->range.start)});
    loops = g_new(FunctionLoops, 1);
    *loops = (FunctionLoops){.module = point->module,
                             .function = function,
                             .graph = graph,
                             .executions = g_new0(uint64_t, graph->blocks->len),
                             .loops = g_new0(LoopState, graph->loops->len + 1)};
    for (int32_t i = NO_LOOP; i < (int32_t)graph->loops->len; i++)
        *function_loop(loops, i) = (LoopState){.function = loops, .index = i};
    for (int32_t i = 0; i < (int32_t)graph->blocks->len; i++) {
        const Block *block = graph_block(graph, i);
        /* An instruction that cannot be read might be arithmetic. */
        function_loop(loops, block->loop)->has_arithmetic |=
            block->has_arithmetic || block->is_unknown;
        loops->has_arithmetic |= block->has_arithmetic;
    }
    g_hash_table_insert(table->functions, (gpointer)function, loops);
    return loops;
}

LoopState *function_loop_at(const FunctionLoops *function, uint64_t address) {
    const int32_t block = graph_block_at(function->graph, address);
    return function_loop(function,
                         block == NO_BLOCK ? NO_LOOP : graph_block(function->graph, block)->loop);
}

void function_refuse(FunctionLoops *function, Refusal refusal) {
    if (function->refusal == refusal) return;
    function->refusal = refusal;
    for (unsigned i = 0; i <= function->graph->loops->len; i++)
        function->loops[i].has_changed = true;
}

static void write_loop(LoopTable *table, LoopState *state, uint64_t parent) {
    const FunctionLoops *function = state->function;
    const Loop *loop = state->index == NO_LOOP ? NULL : graph_loop(function->graph, state->index);
    const uint64_t entry = function->function->range.start;
    const uint64_t location =
        stack_writer_instruction(table->stacks, function->module,
                                 loop ? graph_block(function->graph, loop->latch)->last : entry);
    STREAM_PUT(table->stream, RECORD_LOOP, NUMBER(location), NUMBER(parent),
               NUMBER(loop ? graph_block(function->graph, loop->header)->range.start : entry),
               NUMBER((loop ? 0 : LOOP_IS_OUTSIDE_LOOPS) |
                      (state->has_arithmetic ? LOOP_HAS_ARITHMETIC : 0)));
    g_ptr_array_add(table->written, state);
    state->id = table->written->len;
}

LoopState *loop_parent(const LoopState *state) {
    const FunctionLoops *function = state->function;
    const int32_t parent =
        state->index == NO_LOOP ? NO_LOOP : graph_loop(function->graph, state->index)->parent;
    return parent == NO_LOOP ? NULL : function_loop(function, parent);
}

uint64_t loop_table_id(LoopTable *table, LoopState *loop) {
    while (!loop->id) {
        LoopState *outermost = loop;
        while (loop_parent(outermost) && !loop_parent(outermost)->id)
            outermost = loop_parent(outermost);
        write_loop(table, outermost, loop_parent(outermost) ? loop_parent(outermost)->id : 0);
    }
    return loop->id;
}

void loop_table_note_site(LoopTable *table, const CodePoint *point) {
    if (!point->info || point->is_runtime || !g_hash_table_add(table->sites, point->info)) return;
    const FunctionLoops *function = loop_table_function(table, point);
    if (!function) return;
    const uint64_t address = site_pc(point->info->site);
    const uint64_t id = loop_table_id(table, function_loop_at(function, address));
    STREAM_PUT(table->stream, RECORD_LOOP_SITE,
               NUMBER(stack_writer_instruction(table->stacks, point->module, address)), NUMBER(id));
}

static void note_address(LoopState *loop, const Access *access) {
    GArray *addresses = g_hash_table_lookup(loop->streams, KEY(access->instruction));
    if (!addresses && g_hash_table_size(loop->streams) < MAX_STREAMS)
        g_hash_table_insert(loop->streams, KEY(access->instruction),
                            addresses = ARRAY_OF(uint64_t));
    if (addresses && addresses->len < MAX_STREAM_ADDRESSES)
        g_array_append_val(addresses, access->address);
}

void loop_note_accesses(LoopState *loop, const LoopView *view, const Frame *frame, uint32_t tid) {
    if (!loop->streams) {
        loop->streams = number_table_new((GDestroyNotify)g_array_unref);
        loop->streams_tid = tid;
    }
    /* Threads mostly have parts of their own, and caches of their own to hold them. */
    if (tid != loop->streams_tid) return;
    if (loop->steps > FIRST_STEPS + STEPS_PER_SNAPSHOT * ++loop->snapshots ||
        loop->followed++ > 2 * (uint64_t)MAX_STREAM_ADDRESSES)
        return;
    g_autoptr(GArray) accesses = follow_addresses(view, frame, &loop->steps);
    accesses_group(accesses);
    for (unsigned i = 0; i < accesses->len; i++) {
        const Access *access = AT(accesses, Access, i);
        if (access->kind != ACCESS_KINDS) loop->accesses[access->kind] += access->bytes;
        if (access->kind == ACCESS_STRIDED) loop->stride_bytes = (uint64_t)llabs(access->stride);
        if (access->address && !access->repeats_stream && access->kind != ACCESS_FIXED)
            note_address(loop, access);
    }
    loop->has_changed = true;
}

static uint64_t footprint_of(const LoopState *loop) {
    g_autoptr(GPtrArray) streams = g_ptr_array_new();
    GHashTableIter walk;
    gpointer addresses = NULL;
    if (!loop->streams) return 0;
    for (g_hash_table_iter_init(&walk, loop->streams);
         g_hash_table_iter_next(&walk, NULL, &addresses);)
        g_ptr_array_add(streams, addresses);
    return estimate_footprint(streams);
}

static void put_number(GArray *fields, uint64_t number) {
    g_array_append_vals(fields, &NUMBER(number), 1);
}

static void put_count(GArray *fields, int64_t count) {
    put_number(fields, (uint64_t)MAX(count, 0));
}

static void write_facts(const LoopTable *table, const LoopState *state) {
    const FunctionLoops *function = state->function;
    uint32_t chain[CHAIN_KINDS] = {0};
    if (state->index != NO_LOOP && code_work_flops(&state->counted.work) > 0 &&
        !graph_loop(function->graph, state->index)->has_inner_loops)
        find_chain(function->graph, function->executions, state->index, chain);
    g_autoptr(GArray) fields = ARRAY_OF(Field);
    put_number(fields, state->id);
    put_number(fields, function->refusal);
    put_count(fields, state->counted.iterations);
    put_count(fields, state->counted.entries);
    for (unsigned i = 0; i < COUNT_KINDS; i++) put_count(fields, state->counted.work.of[i]);
    for (unsigned i = 0; i < ACCESS_KINDS; i++) put_number(fields, state->accesses[i]);
    put_number(fields, state->stride_bytes);
    put_number(fields, footprint_of(state));
    for (unsigned i = 0; i < CHAIN_KINDS; i++) put_number(fields, chain[i]);
    stream_put(table->stream, RECORD_LOOP_FACTS, AT(fields, Field, 0), fields->len);
}

static void write_blocks(const LoopTable *table, const LoopState *state) {
    const FunctionLoops *function = state->function;
    g_autoptr(GArray) fields = ARRAY_OF(Field);
    put_number(fields, state->id);
    put_number(fields, 0);
    uint64_t before = 0;
    for (int32_t i = 0; i < (int32_t)function->graph->blocks->len; i++) {
        const Block *block = graph_block(function->graph, i);
        if (block->loop != state->index || !function->executions[i]) continue;
        put_number(fields, block->range.start - before);
        put_number(fields, block->range.end - block->range.start);
        put_number(fields, function->executions[i]);
        before = block->range.start;
        AT(fields, Field, 1)->number++;
    }
    if (before) stream_put(table->stream, RECORD_LOOP_BLOCKS, AT(fields, Field, 0), fields->len);
}

unsigned loop_table_write_facts(LoopTable *table, bool is_last) {
    unsigned count = 0;
    for (unsigned i = 0; i < table->written->len; i++) {
        LoopState *state = table->written->pdata[i];
        const CodeWork *work = &state->counted.work;
        if (state->has_changed) write_facts(table, state);
        count += state->has_changed;
        state->has_changed = false;
        if (is_last && (code_work_flops(work) > 0 ||
                        work->of[COUNT_INSTRUCTIONS] > table->instructions / SHARE_WORTH_BLOCKS))
            write_blocks(table, state);
    }
    return count;
}
