/* The records of regions. Their times are ticks until the whole stream has given its clock. */
#include "model/load/loader.h"

#include "abi/regions.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_LISTED_SIZES = 1024 };

typedef struct {
    uint64_t size_class;
    SizeTotals totals;
} ListedSize;

/* A Region totals record, and when it was written. */
typedef struct {
    uint32_t node;
    NodeTotals totals;
    uint64_t since_ticks, until_ticks;
    uint64_t open_start, open_ticks;
    uint32_t first_size, end_size; /* in RegionState.sizes, in order of class */
} Snapshot;

static ProfileProcess *current_process(const Loader *loader) {
    return AT(loader->profile->processes, ProfileProcess, loader->profile->processes->len - 1);
}

static ProcessRegions *regions_of(Loader *loader) {
    if (!loader->regions.snapshots) {
        loader->regions.snapshots = ARRAY_OF(Snapshot);
        loader->regions.sizes = ARRAY_OF(ListedSize);
    }
    return process_regions(current_process(loader));
}

void on_clock(Loader *loader, Record *record) {
    GArray *clock = regions_of(loader)->clock;
    ClockPair pair = {.ticks = record_number(record)};
    pair.ns = record_number(record);
    const ClockPair *last = clock->len ? AT(clock, ClockPair, clock->len - 1) : NULL;
    if (!last || (pair.ticks > last->ticks && pair.ns > last->ns)) g_array_append_val(clock, pair);
}

void on_region_state(Loader *loader, Record *record) {
    ProcessRegions *regions = regions_of(loader);
    RegionState *state = &loader->regions;
    regions->origin_ns = record_number(record);
    state->is_tracing = record_number(record);
    state->pair_ticks = record_number(record);
    state->floor_ticks = record_number(record);
    const uint64_t epoch = record_number(record);
    regions->reset_ticks = record_number(record);
    state->untraced = record_number(record);
    state->unrecorded = record_number(record);
    state->threads_merged = record_number(record);
    if (epoch == state->epoch) return;
    state->epoch = epoch;
    g_array_set_size(state->snapshots, 0);
    g_hash_table_remove_all(regions->counters);
}

static const RegionNodeFacts *node_numbered(Loader *loader, Record *record, uint64_t number) {
    const GArray *nodes = regions_of(loader)->nodes;
    record->malformed |= number >= nodes->len || !AT(nodes, RegionNodeFacts, number)->region;
    return record->malformed ? NULL : AT(nodes, RegionNodeFacts, number);
}

uint32_t take_region(Loader *loader, Record *record) {
    const uint64_t number = record_number(record);
    const RegionNodeFacts *node = number ? node_numbered(loader, record, number) : NULL;
    return node ? node->region : 0;
}

void on_region(Loader *loader, Record *record) {
    GArray *nodes = regions_of(loader)->nodes;
    const uint64_t number = record_number(record);
    ProfileRegion region = {.parent = take_region(loader, record)};
    const uint32_t thread = take_thread_index(loader, record);
    region.group = take_text(loader, record);
    region.name = take_text(loader, record);
    region.level = (int32_t)record_signed(record);
    const uint64_t kind = record_number(record);
    region.kind = (RegionKind)kind;
    record->malformed |=
        number == 0 || number >= MAX_REGION_NODES || kind >= REGION_COUNTER ||
        profile_region_at(loader->profile, region.parent)->depth >= MAX_REGION_DEPTH;
    if (record->malformed) return;
    if (number >= nodes->len) g_array_set_size(nodes, (guint)number + 1);
    *AT(nodes, RegionNodeFacts, number) =
        (RegionNodeFacts){profile_region(loader->profile, region), thread};
}

static void take_sizes(Loader *loader, Record *record, Snapshot *snapshot) {
    GArray *sizes = loader->regions.sizes;
    const uint64_t status = record_number(record);
    const uint64_t count = record_number(record);
    regions_of(loader)->has_sizes |= status != SIZES_NOT_KEPT;
    loader->regions.has_lost_sizes |= status == SIZES_LOST;
    record->malformed |= count > MAX_LISTED_SIZES;
    snapshot->first_size = sizes->len;
    for (uint64_t i = 0; i < count && !record->malformed; i++) {
        ListedSize size = {.size_class = record_number(record)};
        size.totals.calls = record_number(record);
        size.totals.flops = record_number(record);
        size.totals.bytes = record_number(record);
        g_array_append_val(sizes, size);
    }
    snapshot->end_size = sizes->len;
}

void on_region_totals(Loader *loader, Record *record) {
    const GArray *clock = regions_of(loader)->clock;
    const uint64_t number = record_number(record);
    record->malformed |= clock->len == 0;
    if (!node_numbered(loader, record, number)) return;
    Snapshot snapshot = {.node = (uint32_t)number,
                         .since_ticks = AT(clock, ClockPair, MAX(clock->len, 2) - 2)->ticks,
                         .until_ticks = AT(clock, ClockPair, clock->len - 1)->ticks};
    NodeTotals *totals = &snapshot.totals;
    uint64_t *fields[] = {&totals->calls, &totals->ticks,    &totals->flops,
                          &totals->bytes, &totals->shortest, &totals->longest};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) *fields[i] = record_number(record);
    totals->unfinished = (uint32_t)record_number(record);
    totals->overlapped = (uint32_t)record_number(record);
    snapshot.open_start = record_number(record);
    snapshot.open_ticks = record_number(record);
    take_sizes(loader, record, &snapshot);
    g_array_append_val(loader->regions.snapshots, snapshot);
}

void on_trace(Loader *loader, Record *record) {
    (void)record;
    regions_of(loader)->trace_records++;
}

void on_counter(Loader *loader, Record *record) {
    ProfileCounter counter = {.group = take_text(loader, record)};
    counter.name = take_text(loader, record);
    counter.integer = record_signed(record);
    const uint64_t bits = record_number(record);
    memcpy(&counter.real, &bits, sizeof bits);
    g_hash_table_insert(regions_of(loader)->counters,
                        g_strdup_printf("%p %p", (void *)counter.group, (void *)counter.name),
                        copy_of(&counter, sizeof counter));
}

/* The calls that a snapshot lists under no class are all of one more. */
static void add_sizes(Loader *loader, RegionPeriod *period, const Snapshot *now,
                      const Snapshot *before) {
    GArray *sizes = regions_of(loader)->sizes;
    const GArray *listed = loader->regions.sizes;
    CallSize rest = {(double)period->totals.calls - (now->open_start != 0),
                     (double)period->totals.flops, (double)period->totals.bytes};
    period->first_size = sizes->len;
    for (uint32_t i = now->first_size, j = before->first_size; i < now->end_size; i++) {
        const ListedSize *size = AT(listed, ListedSize, i);
        const bool is_known =
            j < before->end_size && AT(listed, ListedSize, j)->size_class == size->size_class;
        const SizeTotals was = is_known ? AT(listed, ListedSize, j++)->totals : (SizeTotals){0};
        const CallSize added = {(double)(size->totals.calls - was.calls),
                                (double)(size->totals.flops - was.flops),
                                (double)(size->totals.bytes - was.bytes)};
        rest = (CallSize){rest.calls - added.calls, rest.flops - added.flops,
                          rest.bytes - added.bytes};
        if (added.calls > 0) g_array_append_val(sizes, added);
    }
    g_array_append_val(sizes, rest);
    period->size_count = sizes->len - period->first_size;
}

/* Calls that ended between two snapshots may have begun well before the first. */
static void add_period(Loader *loader, const Snapshot *snapshot, const Snapshot *previous) {
    ProcessRegions *regions = regions_of(loader);
    const RegionNodeFacts *node = AT(regions->nodes, RegionNodeFacts, snapshot->node);
    const NodeTotals *now = &snapshot->totals;
    const NodeTotals *before = &previous->totals;
    const double unit_s = profile_region_at(loader->profile, node->region)->kind == REGION_ADDED
                              ? 1e-9
                              : trace_tick_s(regions);
    const RegionTotals totals = {.calls = now->calls - before->calls,
                                 .flops = now->flops - before->flops,
                                 .bytes = now->bytes - before->bytes,
                                 .seconds = (double)(int64_t)(now->ticks - before->ticks) * unit_s,
                                 .shortest_s = (double)now->shortest * unit_s,
                                 .longest_s = (double)now->longest * unit_s,
                                 .unfinished = now->unfinished - before->unfinished,
                                 .overlapped = now->overlapped - before->overlapped};
    const double since_s = trace_time_s(regions, MAX(snapshot->since_ticks, regions->reset_ticks));
    const double until_s = trace_time_s(regions, snapshot->until_ticks);
    RegionPeriod period = {node->region,
                           node->thread,
                           MAX(MIN(since_s, until_s - totals.seconds), 0),
                           until_s,
                           totals,
                           0,
                           0};
    add_sizes(loader, &period, snapshot, previous);
    g_array_append_val(regions->periods, period);
    if (!snapshot->open_start) return;
    const Interval open = {node->region, node->thread, trace_time_s(regions, snapshot->open_start),
                           trace_time_s(regions, snapshot->open_start + snapshot->open_ticks),
                           .is_unfinished = true};
    g_array_append_val(regions->intervals, open);
}

void finish_regions(Loader *loader, const char *path) {
    RegionState *state = &loader->regions;
    if (!state->snapshots) return;
    ProcessRegions *regions = regions_of(loader);
    g_autofree Snapshot *previous = g_new0(Snapshot, regions->nodes->len + 1);
    for (unsigned i = 0; i < state->snapshots->len; i++) {
        const Snapshot *snapshot = AT(state->snapshots, Snapshot, i);
        add_period(loader, snapshot, &previous[snapshot->node]);
        previous[snapshot->node] = *snapshot;
    }
    g_array_unref(state->snapshots);
    g_array_unref(state->sizes);
    regions->path = g_string_chunk_insert_const(loader->profile->strings, path);
    regions->pair_s = (double)state->pair_ticks * trace_tick_s(regions);
    regions->floor_s = (double)state->floor_ticks * trace_tick_s(regions);
    regions->trace = state->is_tracing && !state->untraced ? TRACE_WHOLE
                     : regions->trace_records              ? TRACE_PARTIAL
                                                           : TRACE_NONE;
    regions->has_sizes &= !state->has_lost_sizes;
    if (state->has_lost_sizes && regions->trace != TRACE_WHOLE)
        profile_warn(loader->profile, "So many regions had calls of different sizes that some have "
                                      "the roof of their mean size; record in trace mode.");
    loader->totals->untraced_regions += state->untraced;
    loader->totals->unrecorded_regions += state->unrecorded;
    loader->totals->merged_threads += state->threads_merged;
}
