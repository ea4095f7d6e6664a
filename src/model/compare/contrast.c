#include "model/compare/contrast.h"

#include "base/student.h"

#include <math.h>

enum { MOST_SPLITS = 4000, SPLIT_SEED = 1 };

/* A page fault or an interrupt can cost a run this much without any clock showing a delay. */
static const double stall_s = 1e-3;

typedef struct {
    unsigned runs;
    Observation mean;   /* its error is that of one run */
    double scatter_s2;  /* the variance between runs */
    double variance_s2; /* of the mean */
    double margin_s;
} Side;

/* The critical values for one chance of being wrong; each is 0 until it is needed. */
typedef struct {
    double chance;
    double critical[MOST_FREEDOM + 1];
} Level;

static double square(double value) {
    return value * value;
}

static Side side_of(const Observation *runs, const unsigned *which, unsigned count) {
    Side side = {.runs = count};
    for (unsigned i = 0; i < count; i++) {
        const Observation *run = &runs[which[i]];
        side.mean.seconds += run->seconds / count;
        side.mean.error_s += square(run->error_s) / count;
        side.mean.delay_s += run->delay_s / count;
        side.mean.running_s += run->running_s / count;
    }
    side.mean.error_s = sqrt(side.mean.error_s);
    for (unsigned i = 0; count > 1 && i < count; i++)
        side.scatter_s2 += square(runs[which[i]].seconds - side.mean.seconds) / (count - 1);
    return side;
}

/* Satterthwaite's formula. The sampling error and the drift are known, not estimated, and a drift
   counts as three standard deviations. */
static unsigned freedom_of(const Side sides[2], double drift) {
    double variance = 0;
    double denominator = 0;
    for (unsigned i = 0; i < 2; i++) {
        variance += sides[i].variance_s2 + square(drift * sides[i].mean.seconds / 3);
        const unsigned runs = sides[i].runs > 1 ? sides[i].runs : sides[!i].runs;
        if (runs > 1) denominator += square(sides[i].scatter_s2 / sides[i].runs) / (runs - 1);
    }
    return denominator > 0 ? (unsigned)CLAMP(square(variance) / denominator + 1e-6, 1, MOST_FREEDOM)
                           : MOST_FREEDOM;
}

/* `split` lists the runs before, and then those after. */
static void summarise(const Design *design, const Series *series, const unsigned *split,
                      Level *level, Side sides[2]) {
    sides[0] = side_of(series->runs, split, design->before);
    sides[1] = side_of(series->runs, split + design->before, design->after);
    for (unsigned i = 0; i < 2; i++) {
        /* A lone run is taken to scatter as the others do. */
        if (sides[i].runs == 1) sides[i].scatter_s2 = sides[!i].scatter_s2;
        sides[i].variance_s2 =
            fmax(sides[i].scatter_s2, square(sides[i].mean.error_s)) / sides[i].runs;
    }
    const unsigned freedom = freedom_of(sides, design->drift);
    if (level->critical[freedom] == 0)
        level->critical[freedom] = student_critical(level->chance, freedom);
    for (unsigned i = 0; i < 2; i++)
        sides[i].margin_s = level->critical[freedom] * sqrt(sides[i].variance_s2);
}

/* Stops once there are more than MOST_SPLITS. */
static unsigned count_splits(const Design *design) {
    uint64_t count = 1;
    for (unsigned i = 1; i <= design->after && count <= MOST_SPLITS; i++)
        count = count * (design->before + i) / i;
    return (unsigned)MIN(count, MOST_SPLITS + 1);
}

static unsigned splits_allowed_to_show_more(const Design *design) {
    return (unsigned)(design->false_alarms * MIN(count_splits(design), MOST_SPLITS) + 1e-9);
}

/* The true split and the one with its sides swapped show the same change, so two must be allowed.
 */
bool design_has_enough_runs(const Design *design) {
    return MIN(design->before, design->after) >= 2 && splits_allowed_to_show_more(design) >= 2;
}

/* Each part of a split stays in ascending order, so that a mirror image gives the very same sums.
 */
static void next_split(const Design *design, unsigned *split) {
    unsigned moved = design->before - 1;
    while (moved > 0 && split[moved] == design->after + moved) moved--;
    split[moved]++;
    while (++moved < design->before) split[moved] = split[moved - 1] + 1;
    for (unsigned run = 0, before = 0, after = 0; after < design->after; run++) {
        if (before < design->before && split[before] == run)
            before++;
        else
            split[design->before + after++] = run;
    }
}

static void shuffle(unsigned *split, unsigned count, GRand *random) {
    for (unsigned i = count; i > 1; i--) {
        const unsigned other = (unsigned)g_rand_int_range(random, 0, (gint32)i);
        const unsigned run = split[other];
        split[other] = split[i - 1];
        split[i - 1] = run;
    }
}

static unsigned *true_split(const Design *design) {
    unsigned *split = g_new0(unsigned, design->before + design->after);
    for (unsigned i = 0; i < design->before + design->after; i++) split[i] = i;
    return split;
}

static int larger_first(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* The least factor on the margins with which no more splits than are allowed show any change. */
static double widening_needed(const Design *design, Series *const *series, unsigned count,
                              Level levels[2]) {
    const unsigned splits = MIN(count_splits(design), MOST_SPLITS);
    g_autoptr(GRand) random =
        count_splits(design) > splits ? g_rand_new_with_seed(SPLIT_SEED) : NULL;
    g_autofree unsigned *split = true_split(design);
    g_autofree double *greatest = g_new0(double, splits);
    for (unsigned i = 0; i < splits; i++) {
        if (i && random) shuffle(split, design->before + design->after, random);
        if (i && !random) next_split(design, split);
        for (unsigned j = 0; j < count; j++) {
            Side sides[2];
            summarise(design, series[j], split, &levels[j > 0], sides);
            const double margin_s = fmax(hypot(sides[0].margin_s, sides[1].margin_s), 1e-30);
            greatest[i] =
                fmax(greatest[i], fabs(sides[1].mean.seconds - sides[0].mean.seconds) / margin_s);
        }
    }
    qsort(greatest, splits, sizeof *greatest, larger_first);
    return fmax(greatest[splits_allowed_to_show_more(design)] * (1 + 1e-9), 1);
}

/* The least that a side could have taken, without the drift and without its extra waits for a CPU.
 */
static Side at_best(Side side, const Side *other, double drift) {
    if (drift <= 0) return side;
    const double usual =
        other->mean.running_s > 0 ? other->mean.delay_s / other->mean.running_s : 0;
    const double extra_delay_s = fmax(side.mean.delay_s - usual * side.mean.running_s, 0);
    side.mean.seconds = fmax(side.mean.seconds - extra_delay_s - stall_s, 0) / (1 + drift);
    side.margin_s /= 1 + drift;
    return side;
}

static double least_difference(const Side *top, const Side *bottom) {
    return top->mean.seconds - bottom->mean.seconds - hypot(top->margin_s, bottom->margin_s);
}

/* Fieller's bound. It is above 1 just when the least difference is above 0. */
static double least_ratio(const Side *top, const Side *bottom) {
    const double a = top->mean.seconds;
    const double b = bottom->mean.seconds;
    const double clear = square(a) - square(top->margin_s);
    if (clear <= 0) return 0;
    return clear / (a * b + sqrt(clear * square(bottom->margin_s) + square(b * top->margin_s)));
}

static Contrast contrast_of(const Side *before, const Side *after, double drift) {
    const Side best_before = at_best(*before, after, drift);
    const Side best_after = at_best(*after, before, drift);
    const double resolution_s = 1e-9;
    Contrast contrast = {.before_s = before->mean.seconds,
                         .after_s = after->mean.seconds,
                         .low_s = least_difference(&best_after, before),
                         .high_s = -least_difference(&best_before, after),
                         .ratio = after->mean.seconds / before->mean.seconds,
                         .ratio_low = least_ratio(&best_after, before),
                         .ratio_high = 1 / least_ratio(&best_before, after)};
    if (contrast.low_s > resolution_s) contrast.verdict = VERDICT_SLOWER;
    if (contrast.high_s < -resolution_s) contrast.verdict = VERDICT_FASTER;
    return contrast;
}

void contrast_all(const Design *design, Series *const *series, unsigned count) {
    unsigned others = 0;
    for (unsigned i = 1; i < count; i++) others += !series[i]->is_repeat;
    Level levels[] = {{.chance = design->false_alarms / 2},
                      {.chance = design->false_alarms / 2 / MAX(others, 1)}};
    const double widening = design->drift <= 0 && design_has_enough_runs(design)
                                ? widening_needed(design, series, count, levels)
                                : 1;
    g_autofree unsigned *split = true_split(design);
    for (unsigned i = 0; i < count; i++) {
        Side sides[2];
        summarise(design, series[i], split, &levels[i > 0], sides);
        sides[0].margin_s *= widening;
        sides[1].margin_s *= widening;
        series[i]->contrast =
            contrast_of(&sides[0], &sides[1], design->drift * (i ? ROW_DRIFT_FACTOR : 1));
    }
}
