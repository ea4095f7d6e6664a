/* Where a loop's data comes from, where it lies on the roofline, and what limits it. */
#pragma once

#include "model/loops/loops.h"

typedef enum {
    LIMIT_ARITHMETIC,
    LIMIT_SCALAR, /* on a machine with vectors */
    LIMIT_DIVIDES,
    LIMIT_CHAIN,
    LIMIT_BANDWIDTH,
    LIMIT_INDIRECT,
    LIMIT_KINDS
} Limit;

/* Why there is no verdict. */
typedef enum {
    DOUBT_NONE,
    DOUBT_NO_MACHINE,
    DOUBT_NOT_MEASURED,
    DOUBT_NO_WORK, /* it has no arithmetic, and nothing else clearly limits it */
    /* From here on, the verdict is "cannot tell". */
    DOUBT_WIDE_INTERVAL,
    DOUBT_KERNEL, /* has much of its time */
    DOUBT_OTHER_ARITHMETIC,
    DOUBT_UNEXPLAINED,
} Doubt;

typedef enum {
    LEVEL_UNKNOWN,
    LEVEL_HOLDS_IT,
    LEVEL_AFTER_EVICTION, /* a nearer one would hold it, but for other loops */
    LEVEL_BY_RATE,        /* it is too fast for the one that holds it, so it reuses its data */
} LevelCause;

/* Rates are for each thread. */
typedef struct {
    LevelCause level_cause;
    const char *data_from; /* the level's name, or NULL; static */
    unsigned threads;      /* that the roofs are shared among */

    const char *roof;     /* "compute" or a level; NULL if it has no place on the roofline */
    double share_of_roof; /* can pass 1 */
    double roof_flop_per_s, roof_byte_per_s;
    double scalar_flop_per_s; /* the scalar roof; 0 unless most of its flops are scalar */

    /* The part of its time that each limit alone would need, up to 1. 0 if it does not apply, or is
       unknown. */
    double shares[LIMIT_KINDS];
    Limit limit; /* the verdict; in case of doubt, the nearest thing to one */
    Doubt doubt;
    const char *bandwidth_of; /* the level that LIMIT_BANDWIDTH is about; static */
    bool wastes_lines;        /* that share includes the unused parts of lines, for its stride */
    unsigned wider_bits; /* the machine's vectors, if they would be faster than its own; or 0 */
} LoopLimits;

/* `machine` may be NULL. */
LoopLimits loop_limits(const Profile *profile, const LoopRow *row, const MachineFacts *machine);

/* As loops_choose, for the loops that have a roof. */
GPtrArray *loops_on_roofline(const Loops *loops, const Selection *selection,
                             const MachineFacts *machine, const RowOptions *options,
                             Omitted *omitted);

/* "Cannot tell" is a verdict too. */
static inline bool loop_has_verdict(const LoopLimits *limits) {
    return limits->doubt == DOUBT_NONE || limits->doubt >= DOUBT_WIDE_INTERVAL;
}

/* Under the same bandwidth, with the scalar peak for the machine's; 0 unless the loop is scalar. */
static inline double loop_share_of_scalar_roof(const LoopRow *row, const LoopLimits *limits) {
    return limits->scalar_flop_per_s > 0
               ? MAX(row->flop_per_s.value / limits->scalar_flop_per_s, limits->share_of_roof)
               : 0;
}

/* The CPU time that reaching the roof would save. */
static inline double loop_saving_s(const LoopRow *row, const LoopLimits *limits) {
    return limits->roof ? row->self.cpu_s * MAX(1 - limits->share_of_roof, 0) : 0;
}
