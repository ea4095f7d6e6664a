/* Runs go where they can change the answer: to the leader, and to the values with the best chance
   of beating it. The others wait, and run again once the evidence against those contenders is as
   strong as that against them. So a few unlucky runs cannot rule out the best value. */
#include "tune/next_round.h"

#include <math.h>

/* A value waits while the logarithm of the odds against it is this much above the closest
   contender's. */
#define ODDS_WINDOW 0.7

/* Favours values with few runs. Without it, the best can wait long after a bad start. */
#define EXPLORATION 0.7

/* It takes two runs to notice that one was disturbed. With two contenders, the leader takes a third
   of the runs. */
enum { LEAST_RUNS = 2, LEAST_ROUNDS = 3, LEAST_CONTENDERS = 2, MOST_CHEAP_RUNS = 8 };

typedef struct {
    unsigned index;
    double log_odds; /* against its being faster than the leader */
    bool is_due;
} Contender;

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
   Otherwise it would end among those that cannot be told from the best. */
static bool is_due(const Race *race, unsigned index, Ratio over_leader) {
    const unsigned runs = race->entries[index].runs;
    const double needed = runs * pow(1 - log(over_leader.low) / log(over_leader.value), 2);
    const double cheap = fmin((double)race->timings->len / race->count / 2, MOST_CHEAP_RUNS);
    return runs < LEAST_RUNS || (over_leader.value > 1 && needed <= cheap);
}

static double log_odds_against(const Race *race, unsigned index, unsigned leader,
                               double tolerance) {
    const Entry *entry = &race->entries[index];
    const double gap = entry->level - race->entries[leader].level + tolerance / 2;
    if (!race->freedom) return gap;
    const double errors = fmax(gap, 0) / hypot(race_error(race, index), race_error(race, leader));
    return errors * errors / 2 + EXPLORATION * log(entry->runs);
}

static int compare_odds(const void *a, const void *b) {
    const double left = ((const Contender *)a)->log_odds;
    const double right = ((const Contender *)b)->log_odds;
    return (left > right) - (left < right);
}

GArray *choose_next_round(const Race *race, const Candidate *candidates, double tolerance) {
    GArray *chosen = ARRAY_OF(unsigned);
    const int leader = race_leader(race, candidates);
    if (leader == NO_CANDIDATE) return chosen;
    const double critical = critical_for_losing(race);
    g_autoptr(GArray) contenders = ARRAY_OF(Contender);
    for (unsigned i = 0; i < race->count; i++) {
        if ((int)i == leader || !is_in_race(race, candidates, i)) continue;
        const Ratio ratio = race_ratio(race, i, leader, critical);
        if (is_settled(race, i, ratio, tolerance)) continue;
        const Contender contender = {i, log_odds_against(race, i, leader, tolerance),
                                     is_due(race, i, ratio)};
        g_array_append_val(contenders, contender);
    }
    g_array_sort(contenders, compare_odds);
    g_array_append_val(chosen, leader);
    for (unsigned i = 0; i < contenders->len; i++) {
        const Contender *contender = AT(contenders, Contender, i);
        if (contender->is_due || i < LEAST_CONTENDERS ||
            contender->log_odds <= AT(contenders, Contender, 0)->log_odds + ODDS_WINDOW)
            g_array_append_val(chosen, contender->index);
    }
    return chosen;
}
