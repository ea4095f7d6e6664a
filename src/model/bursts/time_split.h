/* Divides each burst's time among the code that it ran.

   Where loops take turns about as fast as bursts last, a few bursts see a lopsided mixture, while
   the samples know the true one better. To compare the two takes the time of each loop within a
   burst, which is not counted. But bursts with different mixtures give it away: a burst's time is
   the sum of each loop's instructions times what one of them takes, and those unknowns are fitted.
 */
#pragma once

#include "model/bursts/bursts.h"

/* Loops whose counts rise and fall together cannot be told apart, and make one component. Component
   0 is all other code. */
enum { MAX_COMPONENTS = 48 };

typedef struct {
    uint8_t *components; /* by loop */
    unsigned count;
    double costs[MAX_COMPONENTS];                      /* seconds for an instruction */
    double covariance[MAX_COMPONENTS][MAX_COMPONENTS]; /* of their logarithms */
} TimeSplit;

typedef struct {
    const RecordedBurst *burst;
    double seconds;
} TimedBurst;

/* The caller frees `components`. */
void time_split_fit(TimeSplit *split, const ProcessBursts *process, const GArray *timed_bursts);

static inline unsigned time_split_component(const TimeSplit *split, uint32_t loop) {
    return split->components[loop];
}

/* Each component's share of a burst's time. */
void time_split_shares(const TimeSplit *split, const ProcessBursts *process,
                       const RecordedBurst *burst, double shares[MAX_COMPONENTS]);
