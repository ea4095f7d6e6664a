#include "tune/race.h"

#include "base/student.h"

#include <math.h>

/* The pooled variance counts as this many of an entry's own residuals. */
#define POOLED_WEIGHT 4.0
/* Equal readings of a coarse clock do not prove that there is no noise. */
#define LEAST_NOISE 1e-3

Race *race_new(unsigned count) {
    Race *race = g_malloc0(sizeof(Race) + count * sizeof(Entry));
    race->count = count;
    return race;
}

/* As entries only ever leave, this running update is the least-squares fit of all the rounds. */
void race_add_round(Race *race, const double *seconds) {
    unsigned present = 0;
    double round_level = 0;
    for (unsigned i = 0; i < race->count; i++) {
        if (seconds[i] <= 0) continue;
        present++;
        if (race->rounds) round_level += log(seconds[i]) - race->entries[i].level;
    }
    if (present < (race->rounds ? 2 : 1)) return;
    round_level /= present;
    for (unsigned i = 0; i < race->count; i++) {
        if (seconds[i] <= 0) continue;
        Entry *entry = &race->entries[i];
        const double residual = log(seconds[i]) - round_level - entry->level;
        entry->level += residual / ++entry->runs;
        if (!race->rounds) continue;
        const double square = residual * residual * (entry->runs - 1) / entry->runs;
        race->squares += square;
        entry->squares += square * present / (present - 1);
    }
    if (race->rounds++) race->freedom += present - 1;
    race->round_levels += round_level;
}

double race_seconds(const Race *race, unsigned index) {
    return exp(race->entries[index].level + race->round_levels / race->rounds);
}

double race_noise(const Race *race) {
    return race->freedom ? fmax(sqrt(race->squares / race->freedom), LEAST_NOISE) : NAN;
}

double race_critical(const Race *race, double chance) {
    return race->freedom ? student_critical(2 * chance, MIN(race->freedom, MOST_FREEDOM))
                         : INFINITY;
}

/* An entry that is noisier than the rest, if only through one disturbed run, is trusted less. */
static double variance_of(const Race *race, const Entry *entry) {
    const double pooled = pow(race_noise(race), 2);
    return fmax(pooled,
                (POOLED_WEIGHT * pooled + entry->squares) / (POOLED_WEIGHT + entry->runs - 1));
}

/* The error is that of the rounds that the two shared, which the other rounds can only lessen. */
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
