/* Times loads that each need the result of the one before. */
#include "machine/sweeps.h"

enum {
    NODE_BYTES = 64, /* a longer line would hold two nodes, which only softens the steps */
    TRIAL_STEPS = 8192,
    TRIALS = 2,
    MOST_WARMING_STEPS = 1 << 16,
    /* Blocks this far apart fall in so few sets of L1 that each is evicted before it is read again.
     */
    PAIR_BLOCK_BYTES = 1024,
    PAIR_BLOCKS = 128,
};

/* A permutation of the numbers below 2^bits: each step can be undone. */
static size_t scramble(size_t number, unsigned bits) {
    const size_t mask = ((size_t)1 << bits) - 1;
    for (int i = 0; i < 3; i++) {
        number = (number * UINT64_C(0x9e3779b97f4a7c15) + 1) & mask;
        number ^= number >> (bits + 1) / 2;
    }
    return number;
}

/* Nodes are written in the order of the cycle, which leaves the caches as one pass around it would.
 */
void *link_cycle(char *memory, size_t count, size_t stride) {
    const unsigned bits = g_bit_storage(count - 1);
    void *first = NULL;
    void **last = &first;
    for (size_t i = 0; i < (size_t)1 << bits; i++) {
        const size_t index = scramble(i, bits);
        if (index >= count) continue;
        *last = memory + index * stride;
        last = *last;
    }
    *last = first;
    return first;
}

static void time_chase(Member *member, void *node, size_t warming_steps) {
    node = probe_chase(node, warming_steps);
    for (int i = 0; i < TRIALS; i++) {
        member_start_trial(member);
        node = probe_chase(node, TRIAL_STEPS);
        member_end_trial(member);
    }
}

static void chase_sizes(Member *member, void *context) {
    const Sweep *sweep = context;
    const MachineFacts *machine = sweep->machine;
    const size_t room = machine->latency[machine->latency_count - 1].bytes;
    for (unsigned i = 0; i < machine->latency_count; i++) {
        const size_t bytes = machine->latency[i].bytes;
        if (!range_has(sweep->sizes, bytes)) continue;
        const size_t count = bytes / NODE_BYTES;
        char *memory = member_memory(member) + sweep_offset(sweep, bytes, room);
        void *first = link_cycle(memory, count, NODE_BYTES);
        warm_caches(memory, bytes, room);
        time_chase(member, first, count <= MOST_WARMING_STEPS ? count : TRIAL_STEPS);
    }
}

/* Each load that misses L1 is followed by one nearby, which hits only if they share a line. The
   direction varies, or a prefetcher would learn it. */
static void *link_pairs(char *memory, size_t distance) {
    char *first = link_cycle(memory, PAIR_BLOCKS, PAIR_BLOCK_BYTES);
    char *block = first;
    void *start = NULL;
    void **last = &start;
    for (size_t i = 0; i < PAIR_BLOCKS; i++) {
        char *next = *(char **)block;
        const size_t offset = scramble(i, 16) & 1 ? distance : 0;
        *last = block + offset;
        *(void **)(block + offset) = block + (offset ^ distance);
        last = (void **)(block + (offset ^ distance));
        block = next;
    }
    *last = start;
    return start;
}

static void chase_pairs(Member *member, void *context) {
    const MachineFacts *machine = ((const Sweep *)context)->machine;
    for (unsigned i = 0; i < machine->line_count; i++)
        time_chase(member, link_pairs(member_memory(member), machine->line[i].bytes), TRIAL_STEPS);
}

static bool sweep_points(const Sweep *sweep, TeamJob *job, LatencyPoint *points, unsigned count,
                         GError **error) {
    g_autoptr(GArray) seconds = team_run(sweep->team, 1, job, (void *)sweep, error);
    unsigned trial = 0;
    for (LatencyPoint *point = points; seconds && point < points + count; point++) {
        for (int i = 0; i < TRIALS && range_has(sweep->sizes, point->bytes); i++) {
            const double ns = 1e9 * *AT(seconds, double, trial++) / TRIAL_STEPS;
            if (point->ns == 0 || ns < point->ns) point->ns = ns;
        }
    }
    return seconds != NULL;
}

bool sweep_latency(const Sweep *sweep, GError **error) {
    return sweep_points(sweep, chase_sizes, sweep->machine->latency, sweep->machine->latency_count,
                        error);
}

bool sweep_line(const Sweep *sweep, GError **error) {
    return sweep_points(sweep, chase_pairs, sweep->machine->line, sweep->machine->line_count,
                        error);
}
