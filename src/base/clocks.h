/* The clocks, for code that has libc and nothing else. */
#pragma once

#include "base/cpu.h"

#include <time.h>

static inline uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* One moment, by cpu_ticks and by CLOCK_MONOTONIC. */
typedef struct {
    uint64_t ticks, ns;
} ClockPair;

/* Of a few tries, the one that was least interrupted. */
static inline ClockPair clock_pair_now(void) {
    ClockPair best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        const uint64_t before = cpu_ticks();
        const uint64_t ns = monotonic_ns();
        const uint64_t took = cpu_ticks() - before;
        if (took >= least) continue;
        least = took;
        best = (ClockPair){before + took / 2, ns};
    }
    return best;
}
