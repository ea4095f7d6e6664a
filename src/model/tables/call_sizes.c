#include "model/tables/call_sizes.h"

#include "model/select/periods.h"
#include "model/select/trace.h"

static unsigned class_of(const CallSize *size) {
    return size_class((uint64_t)MIN(size->bytes / size->calls + 0.5, 0x1p63));
}

void call_sizes_add(GArray *sizes, CallSize calls, double part) {
    if (calls.calls <= 0 || calls.bytes < 0 || calls.flops < 0 || part <= 0) return;
    const unsigned wanted = class_of(&calls);
    unsigned i = 0;
    while (i < sizes->len && class_of(AT(sizes, CallSize, i)) < wanted) i++;
    if (i == sizes->len || class_of(AT(sizes, CallSize, i)) != wanted)
        g_array_insert_vals(sizes, i, &(CallSize){0}, 1);
    CallSize *sum = AT(sizes, CallSize, i);
    sum->calls += part * calls.calls;
    sum->flops += part * calls.flops;
    sum->bytes += part * calls.bytes;
}

static GArray *sizes_for(GHashTable *table, uint32_t region) {
    GArray *sizes = g_hash_table_lookup(table, KEY(region));
    if (!sizes) g_hash_table_insert(table, KEY(region), sizes = ARRAY_OF(CallSize));
    return sizes;
}

static void add_interval(const Interval *interval, void *table) {
    const double part = 1 - interval->cut_away;
    if (part > 0)
        call_sizes_add(
            sizes_for(table, interval->region),
            (CallSize){1, (double)interval->flops / part, (double)interval->bytes / part}, part);
}

static void add_period(GHashTable *table, const ProcessRegions *regions, const RegionPeriod *period,
                       double part) {
    for (unsigned i = 0; part > 0 && i < period->size_count; i++)
        call_sizes_add(sizes_for(table, period->region),
                       *AT(regions->sizes, CallSize, period->first_size + i), part);
}

GHashTable *region_call_sizes(const Selection *selection) {
    GHashTable *table = number_table_new((GDestroyNotify)g_array_unref);
    for (unsigned i = 0; i < selection->processes->len; i++) {
        const ProfileProcess *process = selection_process(selection, i);
        const ProcessRegions *regions = process->regions;
        if (!regions) continue;
        if (regions->trace == TRACE_WHOLE &&
            (query_has_window(selection->query) || !regions->has_sizes)) {
            trace_walk_process(selection, *AT(selection->processes, uint32_t, i), add_interval,
                               table);
            continue;
        }
        g_autofree double *parts = period_parts(selection, process);
        for (unsigned j = 0; j < regions->periods->len; j++)
            add_period(table, regions, AT(regions->periods, RegionPeriod, j), parts[j]);
    }
    return table;
}
