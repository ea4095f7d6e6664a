/* What the runs show. The fastest of many noisy candidates always looks faster than it is, so a
   claim needs fresh runs, or a margin wide enough for every pair that could have been chosen. */
#include "tune/tune.h"

#include <math.h>

#define RISK 0.05
#define LEAST_SURE_SHARE 0.15 /* of a gain, at the low end of its interval */
/* A parameter is not said to make no difference while one this large could hide in the noise. */
#define LARGEST_HIDDEN_GAIN 0.1

static bool is_clear_gain(Ratio gain, double tolerance) {
    return gain.low > 1 && gain.value > 1 + tolerance;
}

/* The interval must leave out 1 with room to spare: even where the parameter makes no difference,
   one search in forty gives an interval that just does. */
bool tuning_has_gain(const Tuning *tuning) {
    const Ratio gain = tuning->gain;
    return tuning->reference != NO_CANDIDATE && is_clear_gain(gain, tuning->plan->tolerance) &&
           gain.low > pow(gain.value, LEAST_SURE_SHARE);
}

double critical_for_losing(const Race *race) {
    return race_critical(race, RISK / 2 / MAX(race->count - 1, 1));
}

/* A value's time over the best's, with a margin for every pair, and for the search having looked
   after every round. One slow run may have been disturbed, so it shows nothing. */
static Ratio searched_ratio(const Tuning *tuning, const Race *race, int index) {
    const double risk = RISK / race->count / race->count / (1 + log2(race->rounds->len));
    const double critical = race->entries[index].runs > 1 ? race_critical(race, risk) : INFINITY;
    return race_ratio(race, index, tuning->best, critical);
}

/* By the low end of its interval, so that one disturbed run cannot make a value the slowest. */
static int slowest(const Tuning *tuning, const Race *race) {
    int found = NO_CANDIDATE;
    double most = 0;
    for (int i = 0; i < (int)tuning->count; i++) {
        if (i == tuning->best || !candidate_is_timed(&tuning->candidates[i])) continue;
        const Ratio ratio = race_ratio(race, i, tuning->best, 1);
        const double sure = race->freedom ? ratio.low : ratio.value;
        if (sure < most) continue;
        most = sure;
        found = i;
    }
    return found;
}

void tuning_rank(Tuning *tuning, const Race *race, int best) {
    const double critical = critical_for_losing(race);
    tuning->best = best;
    tuning->noise = race->noise;
    for (int i = 0; i < (int)tuning->count; i++) {
        Candidate *candidate = &tuning->candidates[i];
        if (candidate->failure || !race->entries[i].runs) continue;
        candidate->runs = race->entries[i].runs;
        candidate->seconds = race_seconds(race, i);
        candidate->over_best = race_ratio(race, i, best, critical);
        const bool is_slower = is_clear_gain(candidate->over_best, tuning->plan->tolerance);
        candidate->status = i == best   ? CANDIDATE_BEST
                            : is_slower ? CANDIDATE_SLOWER
                                        : CANDIDATE_TIED;
    }
    const int baseline = tuning->plan->baseline;
    const bool has_baseline = baseline != NO_CANDIDATE && baseline != best &&
                              candidate_is_timed(&tuning->candidates[baseline]);
    tuning->reference = has_baseline ? baseline : slowest(tuning, race);
}

static bool has_untried(const Tuning *tuning) {
    for (unsigned i = 0; i < tuning->count; i++)
        if (tuning->candidates[i].status == CANDIDATE_NOT_RUN) return true;
    return false;
}

void tuning_conclude(Tuning *tuning, const Race *race, const Race *fresh) {
    if (tuning->reference == NO_CANDIDATE) return;
    const double tolerance = tuning->plan->tolerance;

    tuning->gain_pairs = fresh ? fresh->rounds->len : 0;
    tuning->gain =
        fresh ? race_ratio(fresh, tuning->reference, tuning->best, race_critical(fresh, RISK / 2))
              : searched_ratio(tuning, race, tuning->reference);
    if (tuning_has_gain(tuning)) tuning->candidates[tuning->reference].status = CANDIDATE_SLOWER;

    const int worst = slowest(tuning, race);
    const Ratio spread = searched_ratio(tuning, race, worst);
    const double hidden =
        fmin(spread.high, worst == tuning->reference ? tuning->gain.high : INFINITY);
    if (tuning_has_gain(tuning) || is_clear_gain(spread, tolerance))
        tuning->verdict = VERDICT_MATTERS;
    else if (hidden <= 1 + fmax(tolerance, LARGEST_HIDDEN_GAIN) && !has_untried(tuning))
        tuning->verdict = VERDICT_FLAT;
}
