/* Times multiplications and additions in registers, and checks what they give. */
#include "machine/sweeps.h"

#include <stdatomic.h>

/* Few enough rounds that single precision counts them exactly. */
enum { TRIAL_ROUNDS = 16384, TRIALS = 3 };

typedef struct {
    Numbers accumulators, operands;
} Registers;

typedef struct {
    ArithmeticKernel kernels[MAX_PEAKS];
    unsigned count;
    _Atomic(const ArithmeticKernel *) wrong;
} Trials;

/* Lane i starts at i, and the term is 1. */
static void prepare(Registers *registers, Precision precision, float factor) {
    const bool is_single = precision == PRECISION_SINGLE;
    const size_t count = MAX_ACCUMULATOR_BYTES / (is_single ? sizeof(float) : sizeof(double));
    for (unsigned i = 0; i < count; i++) {
        const float operand = i < count / 2 ? factor : 1;
        if (is_single) {
            registers->accumulators.singles[i] = (float)i;
            registers->operands.singles[i] = operand;
        } else {
            registers->accumulators.doubles[i] = i;
            registers->operands.doubles[i] = operand;
        }
    }
}

/* Whether lane i holds i * scale + shift. */
static bool lanes_are(const Registers *registers, const ArithmeticKernel *kernel, double scale,
                      double shift) {
    const Numbers *lanes = &registers->accumulators;
    for (unsigned i = 0; i < kernel->lanes; i++)
        if ((kernel->precision == PRECISION_SINGLE ? lanes->singles[i] : lanes->doubles[i]) !=
            i * scale + shift)
            return false;
    return true;
}

static unsigned additions_per_step(const ArithmeticKernel *kernel) {
    return kernel->mix == MIX_FMA_ADD ? 2 : 1;
}

bool arithmetic_is_right(const ArithmeticKernel *kernel) {
    enum { FACTOR = 3, ROUNDS = 2 };
    double scale = 1;
    double shift = 0;
    for (unsigned i = 0; i < ROUNDS * kernel->steps_per_round; i++) {
        scale *= FACTOR;
        shift = shift * FACTOR + additions_per_step(kernel);
    }
    Registers registers;
    prepare(&registers, kernel->precision, FACTOR);
    kernel->run(&registers.accumulators, &registers.operands, ROUNDS);
    return lanes_are(&registers, kernel, scale, shift);
}

/* With a factor of 1, each lane counts the additions that were timed. */
static void run_trials(Member *member, void *context) {
    Trials *trials = context;
    for (const ArithmeticKernel *kernel = trials->kernels; kernel < trials->kernels + trials->count;
         kernel++) {
        Registers registers;
        prepare(&registers, kernel->precision, 1);
        for (int i = 0; i < TRIALS; i++) {
            member_start_trial(member);
            kernel->run(&registers.accumulators, &registers.operands, TRIAL_ROUNDS);
            member_end_trial(member);
        }
        const double steps = (double)TRIALS * TRIAL_ROUNDS * kernel->steps_per_round;
        if (!lanes_are(&registers, kernel, 1, steps * additions_per_step(kernel)) ||
            !arithmetic_is_right(kernel))
            trials->wrong = kernel;
    }
}

static void keep_best(Peak *peak, const ArithmeticKernel *kernel, const Sweep *sweep,
                      const double *seconds) {
    const double flops = (double)TRIAL_ROUNDS * kernel->steps_per_round * kernel->lanes *
                         (1 + additions_per_step(kernel)) * sweep_threads(sweep);
    g_strlcpy(peak->instructions, kernel->instructions, sizeof peak->instructions);
    peak->mix = kernel->mix;
    peak->precision = kernel->precision;
    for (int i = 0; i < TRIALS; i++)
        peak->flop_per_s[sweep->core_set] =
            MAX(peak->flop_per_s[sweep->core_set], flops / seconds[i]);
}

bool sweep_arithmetic(const Sweep *sweep, GError **error) {
    Trials trials = {0};
    trials.count = probe_arithmetic_kernels(trials.kernels);
    g_autoptr(GArray) seconds =
        team_run(sweep->team, sweep_threads(sweep), run_trials, &trials, error);
    if (!seconds) return false;
    const ArithmeticKernel *wrong = trials.wrong;
    if (wrong)
        return fail(error,
                    "%s arithmetic in %s precision gave a wrong result; check this CPU, or the "
                    "emulator that stands in for it",
                    wrong->instructions, precision_names[wrong->precision]);
    sweep->machine->peak_count = trials.count;
    for (size_t i = 0; i < trials.count; i++)
        keep_best(&sweep->machine->peaks[i], &trials.kernels[i], sweep,
                  AT(seconds, double, i *TRIALS));
    return true;
}
