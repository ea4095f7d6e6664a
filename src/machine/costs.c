/* Times single instructions on one core: those that wait for each other, and those that do not. */
#include "machine/sweeps.h"

#include <math.h>

/* Each trial takes at most a fifth of a millisecond. */
enum { TRIAL_ROUNDS = 512, RANDOM_LOADS = 16384, TRIALS = 3, LINE_BYTES = 64 };

typedef struct {
    CostKernel kernels[COST_COUNT];
    unsigned count;
    size_t lines;   /* of the largest working set: a power of two */
    uint64_t first; /* of this sweep's random loads */
    volatile char sink;
} Trials;

/* Some CPUs divide round numbers sooner. These stay normal through every trial. */
static void prepare(Numbers *accumulators, Numbers *operands, Precision precision) {
    const double start = G_PI;
    const double operand = 1 + G_E * 1e-5;
    if (precision == PRECISION_SINGLE)
        for (size_t i = 0; i < G_N_ELEMENTS(operands->singles); i++) {
            accumulators->singles[i] = (float)start;
            operands->singles[i] = (float)operand;
        }
    else
        for (size_t i = 0; i < G_N_ELEMENTS(operands->doubles); i++) {
            accumulators->doubles[i] = start;
            operands->doubles[i] = operand;
        }
}

/* No address depends on another load, so the core has as many under way as it can. */
static char load_at_random(const char *memory, size_t lines, uint64_t first) {
    char sum = 0;
    for (uint64_t i = first; i < first + RANDOM_LOADS; i++) {
        const uint64_t scrambled = i * i * UINT64_C(0x9e3779b97f4a7c15) >> 32;
        sum = (char)(sum ^ memory[(scrambled & (lines - 1)) * LINE_BYTES]);
    }
    return sum;
}

static void run_trials(Member *member, void *context) {
    Trials *trials = context;
    for (unsigned i = 0; i < trials->count * TRIALS; i++) {
        const CostKernel *kernel = &trials->kernels[i / TRIALS];
        Numbers accumulators;
        Numbers operands;
        prepare(&accumulators, &operands, kernel->precision);
        member_start_trial(member);
        kernel->run(&accumulators, &operands, TRIAL_ROUNDS);
        member_end_trial(member);
    }
    for (uint64_t i = 0; i < TRIALS; i++) {
        member_start_trial(member);
        trials->sink =
            load_at_random(member_memory(member), trials->lines, trials->first + i * RANDOM_LOADS);
        member_end_trial(member);
    }
}

static void keep_least(double *ns, const double *seconds, double count) {
    for (int i = 0; i < TRIALS; i++) *ns = fmin(*ns > 0 ? *ns : INFINITY, 1e9 * seconds[i] / count);
}

bool sweep_costs(const Sweep *sweep, GError **error) {
    const BandwidthCurve *curve = &sweep->machine->bandwidth[ONE_CORE];
    Trials trials = {.lines = curve->points[curve->count - 1].bytes / LINE_BYTES,
                     .first = (uint64_t)sweep->number * TRIALS * RANDOM_LOADS};
    trials.count = probe_cost_kernels(trials.kernels);
    g_autoptr(GArray) seconds = team_run(sweep->team, 1, run_trials, &trials, error);
    if (!seconds) return false;
    double *costs = sweep->machine->cost_ns;
    const double *next = AT(seconds, double, 0);
    for (unsigned i = 0; i < trials.count; i++, next += TRIALS)
        keep_least(&costs[trials.kernels[i].cost], next,
                   (double)TRIAL_ROUNDS * trials.kernels[i].each_round);
    keep_least(&costs[COST_RANDOM_LOAD], next, RANDOM_LOADS);
    return true;
}
