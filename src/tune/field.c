/* Runs go where they can change the answer: to the leader, and to the values with the best chance
   of beating it. The others sit out, and come back when those rivals have been beaten as clearly;
   so a few unlucky runs do not lose the best value. */
#include "tune/field.h"

#include <math.h>

/* A value sits out while the logarithm of the odds against it is this much above the closest
   rival's. */
#define ODDS_WINDOW 0.7

/* Favours values with few runs. Without it, the best can wait long after a bad start. */
#define CURIOSITY 0.7

/* Two runs show a disturbed one as such. With two rivals, the leader takes a third of the runs. */
enum { LEAST_RUNS = 2, LEAST_ROUNDS = 3, LEAST_RIVALS = 2, MOST_CHEAP_RUNS = 8 };

typedef struct {
    unsigned index;
    double log_odds; /* against its being faster than the leader */
    bool is_due;
} Rival;

static bool is_in_race(const Race *race, const Candidate *candidates, unsigned index) {
    return race->entries[index].runs && !candidates[index].failure;
}

int race_leader(const Race *race, const Candidate *candidates) {
    int leader = NO_CANDIDATE;
    double least = INFINITY;
    for (unsigned i = 0; i < race->count; i++) {
        if (!is_in_race(race, candidates, i)) continue;
        const double level = race->entries[i].level + (race->freedom ? race_error(race, i) : 0);
        if (level >= least) continue;
        least = level;
        leader = (int)i;
    }
    return leader;
}

/* Close to the leader, a value is settled once it cannot be much faster. Further off it must be
   shown to be slower, which is worth telling the user. */
static bool is_settled(const Race *race, unsigned index, Ratio over_leader, double tolerance) {
    return race->entries[index].runs >= LEAST_RUNS && race->rounds->len >= LEAST_ROUNDS &&
           over_leader.low > (over_leader.value > 1 + tolerance ? 1 : 1 / (1 + tolerance / 2));
}

/* A value that can hardly win still runs while a few cheap runs should show that it is slower.
 * Otherwise it would end among those that cannot be told from the best. */
static bool is_due(const Race *race, unsigned index, Ratio over_leader) {
    const unsigned runs = race->entries[index].runs;
    const double needed = runs * pow(1 - log(over_leader.low) / log(over_leader.value), 2);
    const double cheap = fmin((double)race->laps->len / race->count / 2, MOST_CHEAP_RUNS);
    return runs < LEAST_RUNS || (over_leader.value > 1 && needed <= cheap);
}

static double log_odds_against(const Race *race, unsigned index, unsigned leader,
                               double tolerance) {
    const Entry *entry = &race->entries[index];
    const double gap = entry->level - race->entries[leader].level + tolerance / 2;
    if (!race->freedom) return gap;
    const double errors = fmax(gap, 0) / hypot(race_error(race, index), race_error(race, leader));
    return errors * errors / 2 + CURIOSITY * log(entry->runs);
}

static int compare_odds(const void *a, const void *b) {
    const double left = ((const Rival *)a)->log_odds;
    const double right = ((const Rival *)b)->log_odds;
    return (left > right) - (left < right);
}

GArray *choose_field(const Race *race, const Candidate *candidates, double tolerance) {
    GArray *field = ARRAY_OF(unsigned);
    const int leader = race_leader(race, candidates);
    if (leader == NO_CANDIDATE) return field;
    const double critical = critical_for_losing(race);
    g_autoptr(GArray) rivals = ARRAY_OF(Rival);
    for (unsigned i = 0; i < race->count; i++) {
        if ((int)i == leader || !is_in_race(race, candidates, i)) continue;
        const Ratio ratio = race_ratio(race, i, leader, critical);
        if (is_settled(race, i, ratio, tolerance)) continue;
        const Rival rival = {i, log_odds_against(race, i, leader, tolerance),
                             is_due(race, i, ratio)};
        g_array_append_val(rivals, rival);
    }
    g_array_sort(rivals, compare_odds);
    g_array_append_val(field, leader);
    for (unsigned i = 0; i < rivals->len; i++) {
        const Rival *rival = AT(rivals, Rival, i);
        if (rival->is_due || i < LEAST_RIVALS ||
            rival->log_odds <= AT(rivals, Rival, 0)->log_odds + ODDS_WINDOW)
            g_array_append_val(field, rival->index);
    }
    return field;
}
