/* Each round runs every value that is left, in a new random order. A value leaves when it is clear
   that it cannot beat the leader; and as the budget goes, the field shrinks geometrically, so that
   most runs go to the few that are hard to tell apart. The winner and the reference then meet in
   fresh runs, which give the gain. Nothing assumes that the curve is smooth: a power of two can be
   far slower than both its neighbours. */
#include "tune/tune.h"

#include <inttypes.h>
#include <math.h>

#define DUEL_SHARE 0.1 /* of the budget */

enum { LEAST_ROUNDS = 3, LEAST_PAIRS = 3, USUAL_PAIRS = 8, MOST_PAIRS = 1000 };

typedef struct {
    const TunePlan *plan;
    Subject *subject;
    Tuning *tuning;
    GRand *random;
    double start_s;
    double *cost_s;   /* of each value's last run, with whatever is not timed */
    double longest_s; /* of the runs that worked */
    unsigned values_left;
    bool is_over; /* no run may start */
    GError *error;
} Search;

static double elapsed_s(const Search *search) {
    return search->subject->now_s(search->subject) - search->start_s;
}

/* Far longer than any run that ended, yet one hang does not take the whole budget. */
static double timeout_s(const Search *search) {
    const double quarter_s = search->plan->budget_s / 4;
    if (search->plan->timeout_s > 0) return search->plan->timeout_s;
    if (search->longest_s == 0) return quarter_s;
    return fmin(fmax(2, 10 * search->longest_s), fmax(quarter_s, 3 * search->longest_s));
}

static void stop(Search *search, Stop cause) {
    search->tuning->stop = cause;
    search->is_over = true;
}

static void leave_out(Candidate *candidate, Standing standing, char *failure) {
    *candidate = (Candidate){.value = candidate->value, .standing = standing, .failure = failure};
}

/* Its time, or 0. */
static double run_once(Search *search, unsigned index) {
    Candidate *candidate = &search->tuning->candidates[index];
    const double began_s = elapsed_s(search);
    const double left_s = search->plan->budget_s - began_s;
    if (!search->is_over && left_s <= search->cost_s[index]) stop(search, STOP_BUDGET);
    if (search->is_over || candidate->failure) return 0;
    if (search->plan->progress)
        search->plan->progress(began_s / search->plan->budget_s, search->values_left);

    const double limit_s = timeout_s(search);
    const Run run = search->subject->run(search->subject, candidate->value, fmin(limit_s, left_s));
    search->tuning->runs++;
    if (run.end == RUN_TIMED) {
        search->cost_s[index] = elapsed_s(search) - began_s;
        search->longest_s = fmax(search->longest_s, search->cost_s[index]);
        return run.seconds;
    }
    if (run.end == RUN_INTERRUPTED)
        stop(search, STOP_INTERRUPTED);
    else if (run.end != RUN_OVER_LIMIT)
        leave_out(candidate, STANDING_FAILED, run.failure);
    else if (left_s < limit_s)
        stop(search, STOP_BUDGET);
    else
        leave_out(candidate, STANDING_TIMED_OUT,
                  g_strdup_printf("was stopped after %.3g s; --timeout allows longer", limit_s));
    if (run.end == RUN_UNFIT && search->longest_s == 0) {
        fail(&search->error, "the run with %s=%" PRId64 " %s", search->plan->parameter.name,
             candidate->value, run.failure);
        search->is_over = true;
    }
    return 0;
}

static void shuffle(GArray *field, GRand *random) {
    for (unsigned i = field->len; i > 1; i--) {
        unsigned *other = AT(field, unsigned, g_rand_int_range(random, 0, (int)i));
        const unsigned last = *AT(field, unsigned, i - 1);
        *AT(field, unsigned, i - 1) = *other;
        *other = last;
    }
}

static GArray *working_values(const Search *search) {
    GArray *field = ARRAY_OF(unsigned);
    for (unsigned i = 0; i < search->tuning->count; i++)
        if (!search->tuning->candidates[i].failure) g_array_append_val(field, i);
    return field;
}

/* The first run pays for cold files and caches, so it is not counted. */
static void warm_up(Search *search) {
    g_autoptr(GArray) field = working_values(search);
    shuffle(field, search->random);
    for (unsigned i = 0; i < field->len; i++)
        if (run_once(search, *AT(field, unsigned, i)) > 0 && !search->plan->warms_each) return;
}

/* Those that fail leave `field`. */
static void run_round(Search *search, Race *race, GArray *field) {
    g_autofree double *seconds = g_new0(double, race->count);
    shuffle(field, search->random);
    search->values_left = field->len;
    for (unsigned i = field->len; i-- > 0;) {
        const unsigned index = *AT(field, unsigned, i);
        seconds[index] = run_once(search, index);
        if (search->tuning->candidates[index].failure) g_array_remove_index_fast(field, i);
    }
    race_add_round(race, seconds);
}

static int compare_levels(const void *a, const void *b, void *race) {
    const Entry *left = &((const Race *)race)->entries[*(const unsigned *)a];
    const Entry *right = &((const Race *)race)->entries[*(const unsigned *)b];
    if (!left->runs != !right->runs) return left->runs ? -1 : 1;
    return (left->level > right->level) - (left->level < right->level);
}

/* `field` is sorted. Close to the leader, a value leaves once it cannot be much faster. Further
   off it stays until it is shown to be slower, which is worth telling the user. */
static void drop_losers(const Race *race, GArray *field, double tolerance) {
    if (race->rounds < LEAST_ROUNDS) return;
    const double critical = critical_for_losing(race);
    for (unsigned i = field->len; i-- > 1;) {
        const Ratio ratio =
            race_ratio(race, *AT(field, unsigned, i), *AT(field, unsigned, 0), critical);
        if (ratio.low > (ratio.value > 1 + tolerance ? 1 : 1 / (1 + tolerance / 2)))
            g_array_remove_index(field, i);
    }
}

/* Leaves the leader first in `field`. */
static void run_race(Search *search, Race *race, GArray *field) {
    const double first_s = elapsed_s(search);
    const double last_s = search->plan->budget_s * (1 - DUEL_SHARE);
    const double starters = field->len;
    do {
        run_round(search, race, field);
        g_array_sort_with_data(field, compare_levels, race);
        drop_losers(race, field, search->plan->tolerance);
        const double now_s = elapsed_s(search);
        if (field->len < 2 || search->is_over) return;
        if (now_s >= last_s) {
            search->tuning->stop = STOP_BUDGET;
            return;
        }
        const double room = 2 * pow(starters / 2, (last_s - now_s) / (last_s - first_s));
        g_array_set_size(field, MIN(field->len, (unsigned)ceil(room)));
    } while (true);
}

/* Of the values that still work, the fastest of those that stayed in the race longest. */
static int leader(const Search *search, const Race *race, const GArray *field) {
    g_autoptr(GArray) others = working_values(search);
    g_array_sort_with_data(others, compare_levels, (void *)race);
    g_array_prepend_vals(others, field->data, field->len);
    for (unsigned i = 0; i < others->len; i++) {
        const unsigned index = *AT(others, unsigned, i);
        if (race->entries[index].runs && !search->tuning->candidates[index].failure)
            return (int)index;
    }
    return NO_CANDIDATE;
}

/* Enough to know the gain to a tenth of itself, or to the tolerance. The number is fixed before the
   first, as stopping when the result looks good would bias it. */
static unsigned pairs_for_duel(const Search *search) {
    const Tuning *tuning = search->tuning;
    const Candidate *reference = &tuning->candidates[tuning->reference];
    const double sure_gain = reference->over_best.low > 1 ? log(reference->over_best.value) : 0;
    const double margin = fmax(search->plan->tolerance, fmin(sure_gain, 1) / 10);
    const double wanted = fmax(2 * pow(2 * tuning->noise / margin, 2), USUAL_PAIRS);
    const double affordable = (search->plan->budget_s - elapsed_s(search)) /
                              (search->cost_s[tuning->best] + search->cost_s[tuning->reference]);
    return (unsigned)fmax(fmin(fmin(wanted, affordable), MOST_PAIRS), 0);
}

/* Returns false if one of the two failed, which changes the ranking. */
static bool conclude(Search *search, const Race *race) {
    Tuning *tuning = search->tuning;
    g_autofree Race *duel = race_new(race->count);
    if (tuning->reference != NO_CANDIDATE) {
        g_autoptr(GArray) pair = ARRAY_OF(unsigned);
        g_array_append_vals(pair, (unsigned[]){tuning->best, tuning->reference}, 2);
        const unsigned pairs = pairs_for_duel(search);
        while (pairs >= LEAST_PAIRS && duel->rounds < pairs && !search->is_over) {
            run_round(search, duel, pair);
            if (pair->len < 2) return false;
        }
    }
    /* A duel that was cut short may know less than the race. */
    const bool is_enough = duel->rounds >= (search->is_over ? USUAL_PAIRS : LEAST_PAIRS);
    tuning_conclude(tuning, race, is_enough ? duel : NULL);
    return true;
}

static void search_values(Search *search) {
    g_autofree Race *race = NULL;
    g_autoptr(GArray) field = NULL;
    warm_up(search);
    /* If the last in the race fail, those that they beat start again. */
    do {
        g_free(race);
        if (field) g_array_unref(field);
        race = race_new(search->tuning->count);
        field = working_values(search);
        run_race(search, race, field);
    } while (!field->len && race->rounds && !search->is_over &&
             elapsed_s(search) < search->plan->budget_s / 2);
    do tuning_rank(search->tuning, race, leader(search, race, field));
    while (!conclude(search, race));
}

bool tune(const TunePlan *plan, Subject *subject, Tuning *tuning, GError **error) {
    const GArray *values = plan->parameter.values;
    *tuning =
        (Tuning){.plan = plan, .count = values->len, .candidates = g_new0(Candidate, values->len)};
    for (unsigned i = 0; i < values->len; i++)
        tuning->candidates[i].value = *AT(values, int64_t, i);
    g_autoptr(GRand) random = g_rand_new_with_seed(plan->seed);
    g_autofree double *cost_s = g_new0(double, values->len);
    Search search = {.plan = plan,
                     .subject = subject,
                     .tuning = tuning,
                     .random = random,
                     .start_s = subject->now_s(subject),
                     .cost_s = cost_s,
                     .values_left = values->len};
    search_values(&search);
    tuning->elapsed_s = elapsed_s(&search);
    if (search.error) g_propagate_error(error, search.error);
    return !search.error;
}

void tuning_clear(Tuning *tuning) {
    for (unsigned i = 0; i < tuning->count; i++) g_free(tuning->candidates[i].failure);
    g_free(tuning->candidates);
}
