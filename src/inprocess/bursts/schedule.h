/* Decides when a thread starts a burst, and how much it may spend on getting copies. Each loop gets
   bursts in proportion to the square root of its samples: enough for a short phase, and ever fewer
   in a long run. The choice depends only on where samples have fallen, never on what follows, so it
   does not bias the counts. Pure functions of their state. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SCHEDULE_SLOTS = 512 };

typedef struct {
    uint32_t key, samples, bursts;
} LoopHistory;

typedef struct {
    uint32_t samples, bursts;
    LoopHistory loops[SCHEDULE_SLOTS];
} Schedule;

static inline LoopHistory *schedule_note_sample(Schedule *schedule, uint32_t key) {
    LoopHistory *loop = &schedule->loops[(key * UINT32_C(0x9e3779b1) >> 16) % SCHEDULE_SLOTS];
    if (loop->key != key) *loop = (LoopHistory){.key = key};
    loop->samples++;
    schedule->samples++;
    return loop;
}

/* Whether `bursts` is still short of sqrt(squared_factor * samples) + samples / stride. */
static inline bool is_short_of(uint64_t bursts, uint64_t samples, uint64_t squared_factor,
                               uint64_t stride) {
    const uint64_t wanted = bursts + 1;
    const uint64_t beyond = wanted > samples / stride ? wanted - samples / stride : 0;
    return beyond * beyond <= squared_factor * samples;
}

static inline bool schedule_wants_burst(const Schedule *schedule, const LoopHistory *loop) {
    enum { LEAST_GAP = 3, FEW_BURSTS = 4 };
    if (LEAST_GAP * loop->bursts >= loop->samples ||
        !is_short_of(loop->bursts, loop->samples, 1, 256))
        return false;
    /* With many loops in turn, a burst that starts in one counts the others too. */
    return is_short_of(schedule->bursts, schedule->samples, 4, 64) ||
           (loop->bursts < FEW_BURSTS && loop->samples >= 8 * (loop->bursts + 1)) ||
           is_short_of(2 * (uint64_t)loop->bursts, loop->samples, 1, 256);
}

static inline void schedule_note_burst(Schedule *schedule, LoopHistory *loop) {
    schedule->bursts++;
    loop->bursts++;
}

/* `spent_ns` has gone on waiting for copies and on checking them. Code in which samples fall comes
   before code that a burst merely passes through. */
static inline bool schedule_can_afford(uint64_t spent_ns, uint64_t cpu_ns, bool is_for_sample) {
    enum { ALLOWANCE_NS = 2000000, ONE_PART_IN = 400 };
    return spent_ns < (ALLOWANCE_NS + cpu_ns / ONE_PART_IN) * (is_for_sample ? 2 : 1);
}
