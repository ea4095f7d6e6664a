/* Turns the curves into levels of cache. What hwloc reports gives a step its number and says who
   shares it, and never changes a size. */
#include "machine/steps.h"

const char *const precision_names[] = {"single", "double", NULL};
const char *const core_set_names[] = {"one_core", "all_cores", NULL};
const char *const mix_names[] = {"mul_add", "fma", "fma_add", NULL};
const char *const traffic_names[] = {"read", "write", "copy", "update", "axpy", NULL};
const char *const cost_names[] = {"dependent_add",        "dependent_multiply",
                                  "dependent_divide",     "store_to_load",
                                  "single_divide",        "double_divide",
                                  "single_vector_divide", "double_vector_divide",
                                  "instruction",          "load",
                                  "random_load",          NULL};

bool machine_has_costs(const MachineFacts *machine) {
    for (CoreCost cost = 0; cost < COST_COUNT; cost++)
        if (machine->cost_ns[cost] > 0) return true;
    return false;
}

double best_byte_per_s(const BandwidthPoint *point) {
    double best = 0;
    for (int i = 0; i < TRAFFIC_COUNT; i++) best = MAX(best, point->byte_per_s[i]);
    return best;
}

/* Without a report, L1 and L2 are taken to be private and the rest shared. */
unsigned machine_cache_sharers(const MachineFacts *machine, unsigned index, unsigned threads) {
    const unsigned instances = machine->reported[index].instances;
    if (!instances) return index < 2 ? 1 : threads;
    const unsigned spread_over = MAX(threads, machine->threads);
    const unsigned each = (machine->threads + instances - 1) / instances;
    return (threads * each + spread_over - 1) / spread_over;
}

static unsigned reported_levels(const MachineFacts *machine) {
    unsigned count = MAX_CACHES;
    while (count && !machine->reported[count - 1].bytes) count--;
    return count;
}

/* If steps are missing, one that is far too large for its level belongs to a later one. */
static void number_steps(MachineFacts *machine, const Staircase *staircase) {
    machine->cache_count = MAX(reported_levels(machine), staircase->count);
    unsigned index = 0;
    for (unsigned i = 0; i < staircase->count; i++, index++) {
        const Step *step = &staircase->steps[i];
        while (machine->cache_count - index > staircase->count - i &&
               step->bytes > 2 * machine->reported[index].bytes)
            index++;
        machine->caches[index] = (MemoryLevel){.bytes = step->bytes,
                                               .bytes_low = step->bytes_low,
                                               .bytes_high = step->bytes_high,
                                               .latency_ns = step->ns};
    }
}

/* Of the points from `least` to `most` bytes, each kind of traffic at its fastest. `bytes` is where
   reading is fastest. */
static BandwidthPoint fastest_between(const BandwidthCurve *curve, uint64_t least, uint64_t most) {
    BandwidthPoint best = {0};
    for (const BandwidthPoint *point = curve->points; point < curve->points + curve->count;
         point++) {
        if (point->bytes < least || point->bytes > most) continue;
        if (point->byte_per_s[TRAFFIC_READ] > best.byte_per_s[TRAFFIC_READ])
            best.bytes = point->bytes;
        for (int i = 0; i < TRAFFIC_COUNT; i++)
            best.byte_per_s[i] = MAX(best.byte_per_s[i], point->byte_per_s[i]);
    }
    return best;
}

/* A working set just past one cache still hits it often, so a level starts well past the last. */
static void find_cache_bandwidths(MachineFacts *machine, CoreSet core_set) {
    const BandwidthCurve *curve = &machine->bandwidth[core_set];
    const unsigned threads = core_set == ALL_CORES ? machine->threads : 1;
    uint64_t inner = 0;
    for (unsigned i = 0; i < machine->cache_count; i++) {
        MemoryLevel *cache = &machine->caches[i];
        const unsigned sharers = machine_cache_sharers(machine, i, threads);
        const uint64_t own = (cache->bytes ? cache->bytes : machine->reported[i].bytes) / sharers;
        if (cache->bytes) cache->bandwidth[core_set] = fastest_between(curve, inner * 5 / 2, own);
        if (cache->bytes && !cache->bandwidth[core_set].bytes)
            cache->bandwidth[core_set] = fastest_between(curve, inner * 3 / 2, inner + own);
        inner = MAX(inner, own);
    }
}

/* Short of memory, the curves may end inside a cache. */
static bool reaches_memory(const MachineFacts *machine) {
    if (!machine->latency_count) return false;
    if (!machine->cache_count || machine->caches[machine->cache_count - 1].bytes) return true;
    return machine->latency[machine->latency_count - 1].bytes >=
           2 * machine->reported[machine->cache_count - 1].bytes;
}

void machine_interpret(MachineFacts *machine) {
    const Staircase staircase = find_steps(machine->latency, machine->latency_count);
    for (int i = 0; i < MAX_CACHES; i++) machine->caches[i] = (MemoryLevel){0};
    machine->memory = (MemoryLevel){0};
    machine->line_bytes = find_line_bytes(machine->line, machine->line_count);
    number_steps(machine, &staircase);
    for (CoreSet core_set = 0; core_set < CORE_SET_COUNT; core_set++) {
        const BandwidthCurve *curve = &machine->bandwidth[core_set];
        find_cache_bandwidths(machine, core_set);
        if (curve->count && reaches_memory(machine))
            machine->memory.bandwidth[core_set] = curve->points[curve->count - 1];
    }
    if (reaches_memory(machine)) machine->memory.latency_ns = staircase.last_ns;
}
