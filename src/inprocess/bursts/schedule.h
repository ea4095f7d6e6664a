/* Decides when a thread starts a burst, and how much it may spend on getting copies. Each loop gets
   bursts in proportion to the square root of its samples: enough for a short phase, and ever fewer
   in a long run. The choice depends only on where samples have fallen, never on what follows, so it
   does not bias the counts. These functions touch nothing but their arguments. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SCHEDULE_SLOTS = 512 };

typedef struct {
    uint32_t key, samples, bursts;
} LoopHistory;

typedef struct {
    uint64_t slowed_ns;     /* what its bursts are thought to have cost, by running more slowly */
    uint64_t copying_ns[2]; /* waiting for copies and checking them, by whether for arithmetic */
    uint32_t samples_since_burst;
    LoopHistory loops[SCHEDULE_SLOTS];
} Schedule;

static inline LoopHistory *schedule_note_sample(Schedule *schedule, uint32_t key) {
    LoopHistory *loop = &schedule->loops[(key * UINT32_C(0x9e3779b1) >> 16) % SCHEDULE_SLOTS];
    if (loop->key != key) *loop = (LoopHistory){.key = key};
    loop->samples++;
    schedule->samples_since_burst++;
    return loop;
}

/* While bursts have cost little, a loop with 100 samples gets 14 of them; otherwise 7, but
   many loops that take turns then share theirs. */
static inline bool schedule_wants_burst(const Schedule *schedule, const LoopHistory *loop,
                                        uint64_t cpu_ns) {
    enum {
        LEAST_GAP = 4,
        COSTLY_GAP = 10,
        LONGEST_GAP = 256,
        ALLOWANCE_NS = 4000000,
        ONE_PART_IN = 300
    };
    const uint64_t wanted = loop->bursts + 1;
    if (LEAST_GAP * loop->bursts >= loop->samples) return false;
    if (LONGEST_GAP * wanted <= loop->samples) return true;
    const bool is_cheap = schedule->slowed_ns < ALLOWANCE_NS + cpu_ns / ONE_PART_IN;
    return is_cheap ? wanted * wanted <= 2 * (uint64_t)loop->samples
                    : 2 * wanted * wanted <= loop->samples &&
                          schedule->samples_since_burst >= COSTLY_GAP;
}

static inline void schedule_note_burst(Schedule *schedule, LoopHistory *loop, uint64_t slowed_ns) {
    loop->bursts++;
    schedule->samples_since_burst = 0;
    schedule->slowed_ns += slowed_ns;
}

/* Most of the allowance is for bursts that start in arithmetic, so that a program's start-up does
   not use it up. */
static inline bool schedule_can_copy(const Schedule *schedule, bool is_for_arithmetic,
                                     uint64_t cpu_ns) {
    enum { ALLOWANCE_NS = 10000000, ONE_PART_IN = 300, OTHERS_SHARE = 4 };
    const uint64_t allowed_ns = ALLOWANCE_NS + cpu_ns / ONE_PART_IN;
    return schedule->copying_ns[is_for_arithmetic] <
           (is_for_arithmetic ? allowed_ns : allowed_ns / OTHERS_SHARE);
}

/* A loop with enough samples gets its own code copied, and a few bursts, whatever else has cost. */
static inline bool schedule_can_start(const Schedule *schedule, const LoopHistory *loop,
                                      bool is_for_arithmetic, uint64_t cpu_ns) {
    enum { HOT_SAMPLES = 4 };
    return schedule_can_copy(schedule, is_for_arithmetic, cpu_ns) ||
           loop->samples >= HOT_SAMPLES * (loop->bursts + 1) * (loop->bursts + 1);
}
