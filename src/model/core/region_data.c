#include "model/core/region_data.h"

#include <math.h>

ProcessRegions *process_regions_new(void) {
    ProcessRegions *regions = g_new(ProcessRegions, 1);
    *regions =
        (ProcessRegions){.periods = ARRAY_OF(RegionPeriod),
                         .sizes = ARRAY_OF(CallSize),
                         .intervals = ARRAY_OF(Interval),
                         .counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                         .nodes = ARRAY_OF(RegionNodeFacts),
                         .clock = ARRAY_OF(ClockPair)};
    return regions;
}

void process_regions_free(ProcessRegions *regions) {
    if (!regions) return;
    g_array_unref(regions->periods);
    g_array_unref(regions->sizes);
    g_array_unref(regions->intervals);
    g_hash_table_unref(regions->counters);
    g_array_unref(regions->nodes);
    g_array_unref(regions->clock);
    g_free(regions);
}

/* An unknown extreme makes that of the sum unknown. */
void region_totals_add(RegionTotals *sum, const RegionTotals *more) {
    if (sum->calls == 0 || isnan(more->shortest_s) || more->shortest_s < sum->shortest_s)
        sum->shortest_s = more->shortest_s;
    if (isnan(more->longest_s) || more->longest_s > sum->longest_s)
        sum->longest_s = more->longest_s;
    sum->calls += more->calls;
    sum->flops += more->flops;
    sum->bytes += more->bytes;
    sum->seconds += more->seconds;
    sum->unfinished += more->unfinished;
    sum->overlapped += more->overlapped;
}

RegionTotals interval_totals(const Interval *interval) {
    const double seconds = interval->end_s - interval->start_s;
    return (RegionTotals){
        1,       interval->flops, interval->bytes,         seconds,
        seconds, seconds,         interval->is_unfinished, interval->is_overlapped};
}

static double slope(const ClockPair *from, const ClockPair *to) {
    return to->ticks > from->ticks ? (double)(to->ns - from->ns) / (double)(to->ticks - from->ticks)
                                   : 0;
}

double trace_tick_s(const ProcessRegions *regions) {
    const GArray *clock = regions->clock;
    return clock->len ? slope(AT(clock, ClockPair, 0), AT(clock, ClockPair, clock->len - 1)) / 1e9
                      : 0;
}

double trace_time_s(const ProcessRegions *regions, uint64_t ticks) {
    const GArray *clock = regions->clock;
    if (clock->len < 2) return 0;
    const unsigned passed = count_up_to(clock, ticks);
    const ClockPair *from = AT(clock, ClockPair, MAX(passed, 1) - 1);
    const double ns_per_tick =
        passed && passed < clock->len ? slope(from, from + 1) : 1e9 * trace_tick_s(regions);
    return ((double)(int64_t)(from->ns - regions->origin_ns) +
            (double)(int64_t)(ticks - from->ticks) * ns_per_tick) /
           1e9;
}
