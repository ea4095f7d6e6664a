/* The statistics of a racing algorithm, which times candidates in rounds and drops the slow ones.
   The logarithm of a time is taken to be the candidate's level, plus the round's, plus noise; so a
   drift in the machine's speed affects all candidates alike. */
#pragma once

#include "base/base.h"

typedef struct {
    unsigned runs;
    double level;
    double squares; /* of its residuals, with runs - 1 degrees of freedom */
} Entry;

typedef struct {
    unsigned count, freedom;
    double noise; /* the standard deviation of the logarithm of a time; NAN if `freedom` is 0 */
    GArray *rounds, *timings;
    Entry entries[];
} Race;

Race *race_new(unsigned count);
void race_free(Race *race);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Race, race_free)

/* `seconds` has a time for each entry, or 0 for one that did not run in this round. */
void race_add_round(Race *race, const double *seconds);

/* Brings the levels and the noise up to date, in a time that grows with all the runs so far. */
void race_fit(Race *race);

/* An entry's typical time, had it run in every round. */
double race_seconds(const Race *race, unsigned index);

/* The standard error of an entry's level; NAN with no degrees of freedom. */
double race_error(const Race *race, unsigned index);

/* One time over another. */
typedef struct {
    double value, low, high;
} Ratio;

/* Student's one-sided critical value, in standard errors; INFINITY with no degrees of freedom. */
double race_critical(const Race *race, double chance);

Ratio race_ratio(const Race *race, unsigned index, unsigned other, double critical);
