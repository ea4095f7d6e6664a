/* A subject for the tuner whose costs are known, and whose clock moves only by its runs. */
#pragma once

#include "tune/tune.h"

#include <math.h>

typedef struct {
    Subject subject;
    double (*cost_s)(int64_t value);
    double noise;  /* the standard deviation of the logarithm of a run's time */
    double drift;  /* the same for a slow wave in the machine's speed */
    double spikes; /* the share of the runs that take three times as long */
    GRand *random;
    double clock_s;
    unsigned runs;
} InventedCosts;

static inline double normal_number(GRand *random) {
    const double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

static inline Run invented_run(Subject *subject, int64_t value, double limit_s) {
    enum { RUNS_PER_RADIAN = 150 };
    InventedCosts *costs = (InventedCosts *)subject;
    const double wave = G_SQRT2 * sin((double)costs->runs++ / RUNS_PER_RADIAN);
    double seconds = costs->cost_s(value) *
                     exp(costs->noise * normal_number(costs->random) + costs->drift * wave);
    if (g_rand_double(costs->random) < costs->spikes) seconds *= 3;
    costs->clock_s += fmin(seconds, limit_s);
    return (Run){seconds > limit_s ? RUN_OVER_LIMIT : RUN_TIMED, .seconds = seconds};
}

static inline double invented_now_s(Subject *subject) {
    return ((InventedCosts *)subject)->clock_s;
}

/* The caller frees its `random`. */
static inline InventedCosts invented_costs(double (*cost_s)(int64_t), double noise, uint32_t seed) {
    return (InventedCosts){.subject = {invented_run, invented_now_s, NULL},
                           .cost_s = cost_s,
                           .noise = noise,
                           .random = g_rand_new_with_seed(seed)};
}
