/* The bursts of one process, and the work of its loops that follows from them. docs/counting.md has
   the method. */
#pragma once

#include "model/core/profile.h"

typedef struct {
    uint32_t loop;
    double instructions, flops, bytes;
} BurstPart;

typedef struct {
    uint32_t thread, flags;
    double start_s, end_s;
    double ran_s;                    /* CPU time in the copy */
    double native_s, native_error_s; /* for the same work in the original; 0 if unknown */
    double instructions, added;      /* the program's, and the copy's extra ones, weighted */
    uint32_t first_part, part_count;
} RecordedBurst;

typedef struct {
    Profile *profile;
    uint32_t first_thread; /* the process has this and all later ones */
    double period_s;
    GArray *bursts, *parts;
} ProcessBursts;

static inline const BurstPart *burst_part(const ProcessBursts *process, const RecordedBurst *burst,
                                          uint32_t index) {
    return AT(process->parts, BurstPart, burst->first_part + index);
}

/* NULL if the burst did not run the loop. */
const BurstPart *burst_part_of(const ProcessBursts *process, const RecordedBurst *burst,
                               uint32_t loop);

static inline bool sample_is_running(const Sample *sample) {
    return sample->state != STATE_BLOCKED && sample->draws > 0;
}

/* By time. */
void bursts_sort(const ProcessBursts *process);

/* These add the profile's ThreadLoops, and give each sample its part. The process must have a
   thread, and its samples their loops and their weights. */

/* estimate.c, for COUNTING_BURSTS. */
void estimate_loops(const ProcessBursts *process);
/* exact.c, for COUNTING_EXACT. */
void add_up_loops(const ProcessBursts *process);
