/* The least time that the machine needs for some work: the longer of its arithmetic at the peak
   rate, and its traffic at the rate of the nearest level that holds the working set. */
#include "machine/machine.h"

#include <math.h>

/* How much faster than at its measurement a machine may be. Memory is shared with more of the
   host's other jobs than a core is, and other patterns of access can suit it better than the
   probe's. */
#define CLOCK_HEADROOM 1.15
#define TRAFFIC_HEADROOM 1.5

/* The rate grows with the cores, up to what all the measured cores reached together. */
static double for_cores(const MachineFacts *machine, double one, double all, unsigned cores) {
    return fmin(one * cores, fmax(one, all) * fmax(1, (double)cores / machine->threads));
}

static double peak_flop_per_s(const MachineFacts *machine, Precision precision, unsigned cores,
                              bool with_extra_additions) {
    double best = 0;
    for (const Peak *peak = machine->peaks; peak < machine->peaks + machine->peak_count; peak++)
        if (peak->precision == precision && (with_extra_additions || peak->mix != MIX_FMA_ADD))
            best = fmax(best, for_cores(machine, peak->flop_per_s[ONE_CORE],
                                        peak->flop_per_s[ALL_CORES], cores));
    return best;
}

static double rate_of(const BandwidthPoint *point, bool only_reads) {
    return only_reads ? point->byte_per_s[TRAFFIC_READ] : best_byte_per_s(point);
}

/* The best from the last point that is no larger than `bytes` on: less data is never slower. */
static double curve_rate(const BandwidthCurve *curve, double bytes, bool only_reads) {
    double best = 0;
    for (unsigned i = curve->count; i-- > 0;) {
        best = fmax(best, rate_of(&curve->points[i], only_reads));
        if ((double)curve->points[i].bytes <= bytes) break;
    }
    return best;
}

/* The first cache that holds each core's `bytes`, or cache_count for memory. At their largest,
   caches have the greater of their sizes, and hold no copies of each other. */
static unsigned holding_level(const MachineFacts *machine, double bytes, unsigned cores,
                              bool at_largest) {
    double room = 0;
    for (unsigned i = 0; i < machine->cache_count; i++) {
        const MemoryLevel *cache = &machine->caches[i];
        const double sharers = machine_cache_sharers(machine, i, cores);
        const uint64_t reported = machine->reported[i].bytes;
        room = at_largest ? room + (double)MAX(cache->bytes_high, reported) / sharers
                          : (double)cache->bytes / sharers;
        if (bytes <= room && room > 0) return i;
    }
    return machine->cache_count;
}

/* Fewer cores than were measured have more of a shared cache each, so the curve of all the cores is
   read where it fills the caches as much. */
static double level_rate(const MachineFacts *machine, unsigned index, double bytes, unsigned cores,
                         bool only_reads) {
    const bool is_cache = index < machine->cache_count;
    const MemoryLevel *level = is_cache ? &machine->caches[index] : &machine->memory;
    const unsigned last = MIN(index, MAX(machine->cache_count, 1) - 1);
    const double filled = bytes * machine_cache_sharers(machine, last, cores);
    const double each[CORE_SET_COUNT] = {
        [ONE_CORE] = filled,
        [ALL_CORES] = filled / machine_cache_sharers(machine, last, machine->threads)};
    double rates[CORE_SET_COUNT];
    for (CoreSet core_set = 0; core_set < CORE_SET_COUNT; core_set++)
        rates[core_set] =
            fmax(rate_of(&level->bandwidth[core_set], only_reads),
                 curve_rate(&machine->bandwidth[core_set], each[core_set], only_reads));
    return for_cores(machine, rates[ONE_CORE], rates[ALL_CORES], cores);
}

/* A cache that showed no step has no rate of its own, so it is allowed that of the one before. */
static double highest_byte_per_s(const MachineFacts *machine, double bytes, unsigned cores) {
    unsigned index = holding_level(machine, bytes, cores, true);
    while (index > 0 && index < machine->cache_count && !machine->caches[index].bytes) index--;
    return TRAFFIC_HEADROOM * level_rate(machine, index, bytes, cores, false);
}

static double seconds_for(double amount, double rate) {
    return amount > 0 && rate > 0 ? amount / rate : 0;
}

Roof machine_roof(const MachineFacts *machine, Workload work) {
    static const char *const cache_names[MAX_CACHES] = {"L1", "L2", "L3", "L4", "L5", "L6"};
    const unsigned cores = CLAMP(work.threads, 1, MAX(machine->cores, 1));
    const double each = work.working_set_bytes / cores;
    const unsigned index = holding_level(machine, each, cores, false);
    Roof roof = {.kind = ROOF_COMPUTE,
                 .name = "compute",
                 .flop_per_s = peak_flop_per_s(machine, work.precision, cores, false),
                 .byte_per_s = level_rate(machine, index, each, cores, work.only_reads),
                 .is_extrapolated = cores > machine->threads};
    const double compute_s = seconds_for(work.flops, roof.flop_per_s);
    const double traffic_s = seconds_for(work.bytes, roof.byte_per_s);
    roof.seconds = fmax(compute_s, traffic_s);
    if (traffic_s > compute_s) {
        const bool is_cache = index < machine->cache_count;
        roof.kind = is_cache ? ROOF_CACHE : ROOF_MEMORY;
        roof.cache_level = is_cache ? index + 1 : 0;
        roof.name = is_cache ? cache_names[index] : "memory";
    }

    /* A virtual machine's "cores" may have shared a physical core when they were measured, and have
       one each in a later run. */
    const double highest_flop_per_s =
        CLOCK_HEADROOM * cores * peak_flop_per_s(machine, work.precision, 1, true);
    const double least_s = fmax(seconds_for(work.flops, highest_flop_per_s),
                                seconds_for(work.bytes, highest_byte_per_s(machine, each, cores)));
    roof.headroom = least_s > 0 ? fmax(roof.seconds / least_s, CLOCK_HEADROOM) : 1;
    return roof;
}
