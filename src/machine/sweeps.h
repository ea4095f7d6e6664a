/* The experiments. A sweep tries each point of a curve briefly, and keeps the best figure so far:
   a neighbour or an interrupt can only slow a trial down. */
#pragma once

#include "machine/probe.h"
#include "machine/team.h"

typedef struct {
    MachineFacts *machine; /* its curves have their sizes already */
    Team *team;
    CoreSet core_set;
    Range sizes;     /* the working sets to try */
    unsigned number; /* of earlier sweeps of this kind */
} Sweep;

static inline unsigned sweep_threads(const Sweep *sweep) {
    return sweep->core_set == ALL_CORES ? sweep->machine->threads : 1;
}

/* Where in `room` bytes to put a working set. Physical pages collide in a cache by chance, so each
   sweep tries others. */
static inline size_t sweep_offset(const Sweep *sweep, size_t bytes, size_t room) {
    return (size_t)sweep->number * 3 % ((room - bytes) / HUGE_PAGE_BYTES + 1) * HUGE_PAGE_BYTES;
}

/* A last-level cache may keep only lines that come back soon, and a pointer chase is too slow for
   that: on its own it measures only a quarter of a busy server's L3. `room` is the largest working
   set. */
static inline void warm_caches(void *data, size_t bytes, size_t room) {
    enum { PASSES = 6 };
    if (bytes <= room / 4)
        probe_traffic_kernels(0)->run(data, bytes - bytes % TRAFFIC_GRAIN_BYTES, PASSES);
}

/* latency.c */

bool sweep_latency(const Sweep *sweep, GError **error);
bool sweep_line(const Sweep *sweep, GError **error);

/* Links `count` nodes, `stride` bytes apart, into one cycle that no prefetcher can predict. */
void *link_cycle(char *memory, size_t count, size_t stride);

/* bandwidth.c */

bool sweep_bandwidth(const Sweep *sweep, GError **error);

/* arithmetic.c */

bool sweep_arithmetic(const Sweep *sweep, GError **error);

/* Whether every lane ends with what plain C computes. */
bool arithmetic_is_right(const ArithmeticKernel *kernel);

/* costs.c */

bool sweep_costs(const Sweep *sweep, GError **error);
