#include "tune/race.h"

#include "base/student.h"

#include <math.h>

/* The pooled variance counts as this many of an entry's own residuals. */
#define POOLED_WEIGHT 4.0
/* Equal readings of a coarse clock do not prove that there is no noise. */
#define LEAST_NOISE 1e-3

/* Huber's limits, in standard deviations: a run that is further off pulls on a level, or on the
   noise, no harder than one at the limit. */
#define LEVEL_LIMIT 2.0
#define NOISE_LIMIT 3.0

/* Each fit starts from the last, so a few passes are enough. */
enum { FITTING_PASSES = 8 };

typedef struct {
    double level;
    unsigned timings;
} Round;

typedef struct {
    double log_s;
    unsigned entry, round;
} Timing;

typedef struct {
    double residuals, weights;
} WeightedSum;

Race *race_new(unsigned count) {
    Race *race = g_malloc0(sizeof(Race) + count * sizeof(Entry));
    race->count = count;
    race->noise = NAN;
    race->rounds = ARRAY_OF(Round);
    race->timings = ARRAY_OF(Timing);
    return race;
}

void race_free(Race *race) {
    g_array_unref(race->rounds);
    g_array_unref(race->timings);
    g_free(race);
}

void race_add_round(Race *race, const double *seconds) {
    Round round = {0};
    unsigned known = 0;
    for (unsigned i = 0; i < race->count; i++) {
        if (seconds[i] <= 0) continue;
        round.timings++;
        if (!race->entries[i].runs) continue;
        known++;
        round.level += (log(seconds[i]) - race->entries[i].level - round.level) / known;
    }
    /* A round of one run compares nothing: its time would only set that round's level. */
    if (race->rounds->len ? round.timings < 2 || !known : !round.timings) return;
    for (unsigned i = 0; i < race->count; i++) {
        if (seconds[i] <= 0) continue;
        const Timing timing = {log(seconds[i]), i, race->rounds->len};
        g_array_append_val(race->timings, timing);
        if (!race->entries[i].runs++) race->entries[i].level = timing.log_s - round.level;
    }
    if (known) race->freedom += known - 1;
    g_array_append_val(race->rounds, round);
}

static double residual_of(const Race *race, const Timing *timing) {
    return timing->log_s - race->entries[timing->entry].level -
           AT(race->rounds, Round, timing->round)->level;
}

/* Moves the levels of the rounds, or of the entries, to the weighted mean of their runs. */
static void fit_levels(Race *race, bool of_rounds) {
    const unsigned count = of_rounds ? race->rounds->len : race->count;
    const double limit = isnan(race->noise) ? INFINITY : LEVEL_LIMIT * race->noise;
    g_autofree WeightedSum *sums = g_new0(WeightedSum, count);
    for (unsigned i = 0; i < race->timings->len; i++) {
        const Timing *timing = AT(race->timings, Timing, i);
        const double residual = residual_of(race, timing);
        const double weight = fabs(residual) > limit ? limit / fabs(residual) : 1;
        WeightedSum *sum = &sums[of_rounds ? timing->round : timing->entry];
        sum->residuals += weight * residual;
        sum->weights += weight;
    }
    for (unsigned i = 0; i < count; i++) {
        double *level = of_rounds ? &AT(race->rounds, Round, i)->level : &race->entries[i].level;
        if (sums[i].weights > 0) *level += sums[i].residuals / sums[i].weights;
    }
}

static void fit_noise(Race *race) {
    const double most = isnan(race->noise) ? INFINITY : pow(NOISE_LIMIT * race->noise, 2);
    double squares = 0;
    for (unsigned i = 0; i < race->count; i++) race->entries[i].squares = 0;
    for (unsigned i = 0; i < race->timings->len; i++) {
        const Timing *timing = AT(race->timings, Timing, i);
        const double square = pow(residual_of(race, timing), 2);
        const unsigned present = AT(race->rounds, Round, timing->round)->timings;
        squares += MIN(square, most);
        race->entries[timing->entry].squares += square * present / MAX(present - 1, 1);
    }
    race->noise = fmax(sqrt(squares / race->freedom), LEAST_NOISE);
}

void race_fit(Race *race) {
    for (int pass = 0; pass < FITTING_PASSES && race->freedom; pass++) {
        fit_levels(race, false);
        fit_levels(race, true);
        fit_noise(race);
    }
}

double race_seconds(const Race *race, unsigned index) {
    double sum = 0;
    for (unsigned i = 0; i < race->rounds->len; i++) sum += AT(race->rounds, Round, i)->level;
    return exp(race->entries[index].level + sum / race->rounds->len);
}

double race_critical(const Race *race, double chance) {
    return race->freedom ? student_critical(2 * chance, MIN(race->freedom, MOST_FREEDOM))
                         : INFINITY;
}

/* An entry that is noisier than the rest, if only through one disturbed run, is trusted less. */
static double variance_of(const Race *race, const Entry *entry) {
    const double pooled = pow(race->noise, 2);
    return fmax(pooled,
                (POOLED_WEIGHT * pooled + entry->squares) / (POOLED_WEIGHT + entry->runs - 1));
}

double race_error(const Race *race, unsigned index) {
    const Entry *entry = &race->entries[index];
    return sqrt(variance_of(race, entry) / entry->runs);
}

/* The error is as if the two had met only in the rounds of the one with fewer runs. */
Ratio race_ratio(const Race *race, unsigned index, unsigned other, double critical) {
    const Entry *above = &race->entries[index];
    const Entry *below = &race->entries[other];
    const double value = exp(above->level - below->level);
    if (index == other) return (Ratio){1, 1, 1};
    if (!race->freedom) return (Ratio){value, 0, INFINITY};
    const double variance =
        (variance_of(race, above) + variance_of(race, below)) / MIN(above->runs, below->runs);
    const double margin = exp(critical * sqrt(variance));
    return (Ratio){value, value / margin, value * margin};
}
