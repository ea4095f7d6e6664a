/* The records of loops, and of the bursts in which they were counted. */
#include "model/load/loader.h"

/* Bursts catch few starts of a long loop, and then its trips are not known. */
enum { LEAST_ENTRIES = 8 };

static ProfileProcess *own_process(const Loader *loader) {
    return AT(loader->profile->processes, ProfileProcess, loader->profile->processes->len - 1);
}

static Refusal take_refusal(Record *record) {
    const uint64_t refusal = record_number(record);
    return refusal < REFUSAL_KINDS ? (Refusal)refusal : REFUSAL_NONE;
}

LoopRecords loop_records_new(void) {
    return (LoopRecords){g_array_set_size(ARRAY_OF(uint32_t), 1), number_table_new(NULL),
                         number_table_new(g_free), ARRAY_OF(RecordedBurst), ARRAY_OF(BurstPart)};
}

void loop_records_clear(LoopRecords *records) {
    g_array_unref(records->ids);
    g_hash_table_unref(records->at_location);
    g_hash_table_unref(records->facts);
    g_array_unref(records->bursts);
    g_array_unref(records->parts);
}

void on_counting(Loader *loader, Record *record) {
    own_process(loader)->counting =
        record_number(record) == COUNTING_EXACT ? COUNTING_EXACT : COUNTING_BURSTS;
    own_process(loader)->refusal = take_refusal(record);
}

void on_loop(Loader *loader, Record *record) {
    ProfileLoop loop = {.location = take_id(record, loader->locations, 1)};
    loop.parent = take_id(record, loader->loops.ids, 0);
    loop.header = record_number(record);
    const uint64_t flags = record_number(record);
    loop.has_arithmetic = flags & LOOP_HAS_ARITHMETIC;
    loop.depth = flags & LOOP_IS_OUTSIDE_LOOPS
                     ? 0
                     : profile_loop_at(loader->profile, loop.parent)->depth + 1;
    record->malformed |= loop.depth > MAX_LOOP_DEPTH || (loop.parent && loop.depth < 2);
    if (!record->malformed) define(loader->loops.ids, profile_loop(loader->profile, loop));
}

void on_loop_site(Loader *loader, Record *record) {
    const uint32_t location = take_id(record, loader->locations, 1);
    g_hash_table_insert(loader->loops.at_location, KEY(location),
                        KEY(take_id(record, loader->loops.ids, 1)));
}

static double take_nanoseconds(Record *record) {
    return (double)record_number(record) / 1e9;
}

void on_burst(Loader *loader, Record *record) {
    RecordedBurst burst = {.thread = take_thread_index(loader, record),
                           .first_part = loader->loops.parts->len};
    burst.flags = (uint32_t)record_number(record);
    burst.start_s = take_seconds(record);
    burst.end_s = take_seconds(record);
    burst.ran_s = take_nanoseconds(record);
    burst.native_s = take_nanoseconds(record);
    burst.native_error_s = take_nanoseconds(record);
    burst.instructions = (double)record_number(record);
    burst.added = (double)record_number(record);
    for (uint64_t left = record_number(record); left > 0 && !record->malformed; left--) {
        BurstPart part = {.loop = take_id(record, loader->loops.ids, 1)};
        part.instructions = (double)record_signed(record);
        part.flops = (double)record_signed(record);
        part.bytes = (double)record_signed(record);
        g_array_append_val(loader->loops.parts, part);
        burst.part_count++;
    }
    if (record->malformed) return;
    g_array_append_val(loader->loops.bursts, burst);
    if (!(burst.flags & BURST_UNTIMED)) own_process(loader)->counted_s += burst.ran_s;
}

void on_loop_facts(Loader *loader, Record *record) {
    const uint64_t id = record_number(record);
    const uint32_t loop = look_up(record, loader->loops.ids, id, 1);
    const Refusal refusal = take_refusal(record);
    LoopFacts facts = {.iterations = (double)record_number(record)};
    facts.entries = (double)record_number(record);
    if (own_process(loader)->counting != COUNTING_EXACT && facts.entries < LEAST_ENTRIES)
        facts.entries = 0;
    for (unsigned i = 0; i < COUNT_KINDS; i++) facts.work[i] = (double)record_number(record);
    for (unsigned i = 0; i < ACCESS_KINDS; i++) facts.accesses[i] = (double)record_number(record);
    facts.stride_bytes = record_number(record);
    facts.footprint_bytes = record_number(record);
    for (unsigned i = 0; i < CHAIN_KINDS; i++) facts.chain[i] = (uint16_t)record_number(record);
    if (record->malformed) return;
    if (refusal) AT(loader->profile->loops, ProfileLoop, loop)->refusal = refusal;
    g_hash_table_insert(loader->loops.facts, KEY(id), copy_of(&facts, sizeof facts));
}

void on_loop_blocks(Loader *loader, Record *record) {
    const uint32_t index = take_id(record, loader->loops.ids, 1);
    if (record->malformed) return;
    ProfileLoop *loop = AT(loader->profile->loops, ProfileLoop, index);
    if (!loop->blocks) loop->blocks = ARRAY_OF(LoopBlock);
    uint64_t start = 0;
    for (uint64_t left = record_number(record); left > 0 && !record->malformed; left--) {
        start += record_number(record);
        LoopBlock block = {{start, start + record_number(record)}, 0};
        block.executions = (double)record_number(record);
        record->malformed |= block.range.end <= start;
        if (record->malformed) return;
        const unsigned before = count_up_to(loop->blocks, start);
        if (before && AT(loop->blocks, LoopBlock, before - 1)->range.start == start)
            AT(loop->blocks, LoopBlock, before - 1)->executions += block.executions;
        else
            g_array_insert_val(loop->blocks, before, block);
    }
}

/* What cannot be added up is taken from the process that has run the loop for longer. */
static void add_facts(LoopFacts *sum, const LoopFacts *more) {
    if (more->work[COUNT_INSTRUCTIONS] > sum->work[COUNT_INSTRUCTIONS] || !sum->footprint_bytes) {
        sum->stride_bytes = more->stride_bytes ? more->stride_bytes : sum->stride_bytes;
        sum->footprint_bytes = more->footprint_bytes ? more->footprint_bytes : sum->footprint_bytes;
    }
    if (more->work[COUNT_INSTRUCTIONS] > sum->work[COUNT_INSTRUCTIONS])
        for (unsigned i = 0; i < CHAIN_KINDS; i++) sum->chain[i] = more->chain[i];
    for (unsigned i = 0; i < COUNT_KINDS; i++) sum->work[i] += more->work[i];
    for (unsigned i = 0; i < ACCESS_KINDS; i++) sum->accesses[i] += more->accesses[i];
    sum->iterations += more->iterations;
    sum->entries += more->entries;
}

void finish_loops(Loader *loader, uint32_t first_thread) {
    Profile *profile = loader->profile;
    LoopRecords *records = &loader->loops;
    if (loader->kind != STREAM_OF_PROCESS || own_process(loader)->counting == COUNTING_OFF) return;
    for (unsigned id = 1; id < records->ids->len; id++) {
        const LoopFacts *facts = g_hash_table_lookup(records->facts, KEY(id));
        if (facts)
            add_facts(&AT(profile->loops, ProfileLoop, *AT(records->ids, uint32_t, id))->facts,
                      facts);
    }
    if (first_thread == profile->threads->len) return;
    for (uint32_t i = AT(profile->threads, ProfileThread, first_thread)->first_sample;
         i < profile->samples->len; i++) {
        Sample *sample = AT(profile->samples, Sample, i);
        const uint32_t leaf = AT(profile->stacks, ProfileStack, sample->stack)->location;
        if (sample_is_running(sample))
            sample->loop =
                (uint32_t)(uintptr_t)g_hash_table_lookup(records->at_location, KEY(leaf));
    }
    const ProcessBursts bursts = {profile, first_thread, loader->period_s, records->bursts,
                                  records->parts};
    if (own_process(loader)->counting == COUNTING_EXACT)
        add_up_loops(&bursts);
    else
        estimate_loops(&bursts);
}
