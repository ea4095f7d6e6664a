/* The statistics of candidates that are timed in rounds. The logarithm of a time is taken to be the
   candidate's level, plus the round's, plus noise; so a machine that drifts favours nobody. */
#pragma once

#include "base/base.h"

typedef struct {
    unsigned runs;
    double level;
    double squares; /* of its residuals, with runs - 1 degrees of freedom */
} Entry;

typedef struct {
    unsigned count, rounds, freedom;
    double squares, round_levels; /* sums */
    Entry entries[];
} Race;

Race *race_new(unsigned count); /* for g_free */

/* `seconds` has a time for each entry, or 0. One that misses a round must miss all later ones. */
void race_add_round(Race *race, const double *seconds);

/* An entry's typical time: the geometric mean, had it run in every round. */
double race_seconds(const Race *race, unsigned index);

/* The standard deviation of the logarithm of one run's time; NAN before the second round. */
double race_noise(const Race *race);

/* One time over another. */
typedef struct {
    double value, low, high;
} Ratio;

/* The standard errors that chance passes on one side with probability `chance`; INFINITY before the
   second round. */
double race_critical(const Race *race, double chance);

Ratio race_ratio(const Race *race, unsigned index, unsigned other, double critical);
