/* usage: tune_trials TRIALS [FIRST_SEED]

   Tunes invented costs with 20% noise, beside running every value equally often. Prints Markdown,
   and fails if a target is missed. The seeds fix every figure. */
#include "../unit/invented_costs.h"

#include <stdio.h>
#include <stdlib.h>

#define NOISE 0.2
#define CLOSE 1.02
#define WANTED_SHARE 0.95
#define MOST_RUNS 0.5 /* over those of uniform repetition */

enum { VALUES = 32, STEP = 64 };

/* Overhead for each batch, against a cost that grows with it. */
static double bowl(int64_t batch) {
    return 0.6 + 80.0 / (double)batch + (double)batch / 2000;
}

/* Larger is better until the batch leaves a cache. */
static double cliff(int64_t batch) {
    return 0.8 + 150.0 / (double)batch + (batch > 768 ? 0.5 : 0);
}

static double gentle(int64_t batch) {
    return 1 + 0.1 * pow(log2((double)batch / 700), 2);
}

/* Multiples of 256 collide in the cache, at the bottom of the bowl too. */
static double jagged(int64_t batch) {
    return bowl(batch) * (batch % 256 ? 1 : 1.3) * (batch % 192 ? 1.05 : 1);
}

/* With no clear loser to drop, this is the hardest case for any search. */
static double needle(int64_t batch) {
    return batch == 1344 ? 1 : 1.1;
}

static double flat(int64_t batch) {
    return 1;
}

typedef struct {
    const char *name;
    double (*cost_s)(int64_t batch);
    double drift, spikes;
} Shape;

typedef struct {
    double close, runs;                 /* a share of the trials, and a mean */
    double has_best, covers, has_claim; /* shares */
    double flat;
} Score;

static unsigned trials, first_seed;

static InventedCosts costs_for(const Shape *shape, unsigned trial) {
    InventedCosts costs = invented_costs(shape->cost_s, NOISE, first_seed + trial);
    costs.drift = shape->drift;
    costs.spikes = shape->spikes;
    return costs;
}

static int true_best(const Shape *shape) {
    int64_t best = 1;
    for (int64_t i = 2; i <= VALUES; i++)
        if (shape->cost_s(i * STEP) < shape->cost_s(best * STEP)) best = i;
    return (int)best - 1;
}

static double cost_at(const Shape *shape, int64_t index) {
    return shape->cost_s((index + 1) * STEP);
}

static bool is_close(const Shape *shape, int index) {
    return cost_at(shape, index) <= CLOSE * cost_at(shape, true_best(shape));
}

static Score score_tune(const Shape *shape, double budget_s) {
    TunePlan plan = {.baseline = NO_CANDIDATE, .budget_s = budget_s, .tolerance = CLOSE - 1};
    parameter_parse("batch=64:2048:64", &plan.parameter, NULL);
    Score sum = {0};
    for (unsigned trial = 0; trial < trials; trial++) {
        InventedCosts costs = costs_for(shape, trial);
        g_auto(Tuning) tuning = {0};
        plan.seed = ~(first_seed + trial);
        tune(&plan, &costs.subject, &tuning, NULL);
        g_rand_free(costs.random);
        const double gain = cost_at(shape, tuning.reference) / cost_at(shape, tuning.best);
        sum.close += is_close(shape, tuning.best);
        sum.runs += tuning.runs;
        sum.has_best += tuning.candidates[true_best(shape)].status != CANDIDATE_SLOWER;
        sum.covers += tuning.gain.low <= gain && gain <= tuning.gain.high;
        sum.has_claim += tuning.verdict == VERDICT_MATTERS;
        sum.flat += tuning.verdict == VERDICT_FLAT;
    }
    parameter_clear(&plan.parameter);
    return (Score){sum.close / trials,  sum.runs / trials,      sum.has_best / trials,
                   sum.covers / trials, sum.has_claim / trials, sum.flat / trials};
}

/* It too is interleaved and averages logarithms, and it pays for no warm-up. */
static Score score_uniform(const Shape *shape, double rounds) {
    unsigned close = 0;
    for (unsigned trial = 0; trial < trials; trial++) {
        InventedCosts costs = costs_for(shape, trial);
        double sums[VALUES] = {0};
        for (int64_t run = 0; run < (int64_t)rounds * VALUES; run++) {
            const int64_t index = run % VALUES;
            sums[index] += log(invented_run(&costs.subject, (index + 1) * STEP, INFINITY).seconds);
        }
        g_rand_free(costs.random);
        int best = 0;
        for (int i = 1; i < VALUES; i++)
            if (sums[i] < sums[best]) best = i;
        close += is_close(shape, best);
    }
    return (Score){.close = (double)close / trials, .runs = floor(rounds) * VALUES};
}

/* The least effort, in steps of a tenth, at which the method is close often enough. */
static Score least_effort(Score (*method)(const Shape *, double), const Shape *shape,
                          double effort) {
    for (;;) {
        const Score score = method(shape, effort);
        if (score.close >= WANTED_SHARE) return score;
        effort *= 1.1;
    }
}

static bool compare_with_uniform(const Shape *shape) {
    const Score uniform = least_effort(score_uniform, shape, 10);
    const Score ours = least_effort(score_tune, shape, uniform.runs / 8);
    const bool is_met =
        ours.runs <= MOST_RUNS * uniform.runs && ours.has_best >= 0.9 && ours.covers >= 0.9;
    printf("| %s | %.1f%% | %.0f | %.0f | %.2f | %.1f%% | %.1f%% | %s |\n", shape->name,
           100 * ours.close, ours.runs, uniform.runs, ours.runs / uniform.runs, 100 * ours.has_best,
           100 * ours.covers, is_met ? "met" : "MISSED");
    return is_met;
}

static bool count_false_claims(const Shape *shape, double budget_s) {
    const Score score = score_tune(shape, budget_s);
    printf("| %s | %.0f | %.1f%% | %.1f%% |\n", shape->name, score.runs, 100 * score.has_claim,
           100 * score.flat);
    return score.has_claim <= 1 - WANTED_SHARE;
}

int main(int argc, char **argv) {
    static const Shape shapes[] = {{"bowl", bowl, 0, 0},
                                   {"cliff", cliff, 0, 0},
                                   {"gentle bowl", gentle, 0, 0},
                                   {"jagged bowl", jagged, 0, 0},
                                   {"one value 10% faster", needle, 0, 0},
                                   {"bowl, with drift and spikes", bowl, 0.2, 0.02}};
    static const Shape flats[] = {{"flat", flat, 0, 0},
                                  {"flat, with drift and spikes", flat, 0.2, 0.02}};
    trials = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    first_seed = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 1;
    if (!trials) return 2;
    bool is_met = true;
    puts("| Costs | Within 2% | Runs | Runs of uniform repetition | Ratio | True best among the "
         "tied | Interval covers the gain | Target |\n|---|--:|--:|--:|--:|--:|--:|---|");
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) is_met &= compare_with_uniform(&shapes[i]);
    puts("\n| Costs | Runs | Claims a gain | Says that it does not matter |\n|---|--:|--:|--:|");
    for (size_t i = 0; i < G_N_ELEMENTS(flats); i++)
        for (int budget_s = 200; budget_s <= 5000; budget_s *= 5)
            is_met &= count_false_claims(&flats[i], budget_s);
    return !is_met;
}
