/* The measurements that a machine with known caches would give. */
#pragma once

#include "machine/measure.h"

#include <math.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

typedef struct {
    uint64_t bytes[MAX_CACHES]; /* up to the first 0 */
    double ns[MAX_CACHES];      /* of each, and then of memory */
} InventedCaches;

static inline unsigned invented_levels(const InventedCaches *caches) {
    unsigned count = 0;
    while (caches->bytes[count]) count++;
    return count;
}

/* With eight ways and the oldest line evicted, every set has overflowed at 9/8 of the size. */
static inline double invented_ns(const InventedCaches *caches, uint64_t bytes) {
    double ns = caches->ns[0];
    for (unsigned i = 0; caches->bytes[i]; i++)
        ns += (caches->ns[i + 1] - caches->ns[i]) *
              fmin(fmax(9 * (1 - (double)caches->bytes[i] / (double)bytes), 0), 1);
    return ns;
}

/* Four cores, which share the levels from L3 on. A core moves 200 bytes in each latency; together
   they get four times that from a cache, and twice that from memory. */
static inline MachineFacts invented_machine(const InventedCaches *caches) {
    enum { CORES = 4 };
    const unsigned levels = invented_levels(caches);
    MachineFacts machine = {.cpu = "invented",
                            .cores = CORES,
                            .hardware_threads = CORES,
                            .threads = CORES,
                            .cpu_share = 1,
                            .peak_count = 2,
                            .peaks = {{"avx2", MIX_FMA, PRECISION_DOUBLE, {50e9, 180e9}},
                                      {"avx2", MIX_FMA, PRECISION_SINGLE, {100e9, 360e9}}}};
    InventedCaches each = *caches;
    for (unsigned i = 0; i < levels; i++) {
        machine.reported[i] = (ReportedCache){caches->bytes[i], i < 2 ? CORES : 1};
        each.bytes[i] /= i < 2 ? 1 : CORES;
        each.ns[i] /= CORES;
    }
    each.ns[levels] /= 2;
    machine_plan_curves(&machine, (Allowance){INFINITY, INFINITY}, NULL);
    for (unsigned i = 0; i < machine.latency_count; i++)
        machine.latency[i].ns = invented_ns(caches, machine.latency[i].bytes);
    for (unsigned i = 0; i < machine.line_count; i++)
        machine.line[i].ns = machine.line[i].bytes < 64 ? 2 : 3;
    for (CoreSet core_set = 0; core_set < CORE_SET_COUNT; core_set++) {
        BandwidthCurve *curve = &machine.bandwidth[core_set];
        for (BandwidthPoint *point = curve->points; point < curve->points + curve->count; point++)
            for (int i = 0; i < TRAFFIC_COUNT; i++)
                point->byte_per_s[i] =
                    200e9 / invented_ns(core_set == ONE_CORE ? caches : &each, point->bytes);
    }
    machine_interpret(&machine);
    return machine;
}
