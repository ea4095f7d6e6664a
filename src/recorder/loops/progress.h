/* How long a burst's work would have taken in the original code.

   A counting copy runs at its own speed: slower for its counters and its cold branch predictor, and
   now and then faster. But each sample shows the counters of the loops that the thread is in. From
   the samples around a burst comes the pace at which the original moves such a counter, and the
   burst's own two samples show how far the copy moved it. */
#pragma once

#include "code/counting/induction.h"

enum { MAX_LEVELS = 24 };

/* One running loop. */
typedef struct {
    uint64_t identity; /* of the loop, its frame and the call that made that */
    uint64_t value;    /* of its induction variable */
    const Induction *induction;
    const void *loop;
} LoopLevel;

/* Where a thread had got to at one sample. */
typedef struct {
    uint64_t time_ns, ran_ns;
    bool in_copy;          /* for some of the time since the one before */
    const void *innermost; /* the loop that it was in, or NULL */
    unsigned count;
    LoopLevel levels[MAX_LEVELS]; /* outermost first */
} Position;

typedef struct {
    double ns, error_ns; /* one standard error; both are 0 if it cannot be told */
} NativeTime;

/* The iterations of a loop that the burst counted; negative if it never ran that code. */
typedef int64_t CountedIterations(const void *loop, const void *context);

/* For the burst from positions[first] to positions[last]. */
NativeTime native_time_of(const Position *positions, unsigned count, unsigned first, unsigned last,
                          CountedIterations *counted, const void *context);
