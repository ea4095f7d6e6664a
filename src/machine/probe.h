/* The kernels that `flopwatch machine` times. Each instruction set supplies its own. */
#pragma once

#include "machine/machine.h"

enum { MAX_ACCUMULATOR_BYTES = 2048, TRAFFIC_GRAIN_BYTES = 2048, MAX_TRAFFIC_KERNELS = 8 };

/* The accumulators or the operands of a kernel. */
typedef union {
    _Alignas(64) float singles[MAX_ACCUMULATOR_BYTES / sizeof(float)];
    double doubles[MAX_ACCUMULATOR_BYTES / sizeof(double)];
} Numbers;

/* Takes `rounds * steps_per_round` steps on each of `lanes` numbers at `accumulators`. A step is
   x = x * factor + term, and MIX_FMA_ADD adds the term once more. `operands` is two vectors of
   MAX_ACCUMULATOR_BYTES / 2 bytes each, filled with the factor and with the term. */
typedef struct {
    const char *instructions;
    Mix mix;
    Precision precision;
    unsigned lanes, steps_per_round;
    void (*run)(void *accumulators, const void *operands, uint64_t rounds);
} ArithmeticKernel;

/* Takes the arguments of an ArithmeticKernel, and pays its cost `each_round` times in a round. It
   adds the term, multiplies by the factor or divides by it. A dependent kernel works on the first
   accumulator alone. */
typedef struct {
    CoreCost cost;
    Precision precision;
    unsigned each_round;
    void (*run)(void *accumulators, const void *operands, uint64_t rounds);
} CostKernel;

/* Passes over `bytes`, a multiple of TRAFFIC_GRAIN_BYTES, at `data`, which is aligned to that.
   With x and y for its halves: write sets every bit, update flips every bit, copy is y = x, and
   axpy is y ^= x. Bitwise operations take the same time whatever the data holds. */
typedef struct {
    Traffic traffic;
    bool bypasses_caches;
    void (*run)(void *data, size_t bytes, uint64_t passes);
} TrafficKernel;

/* Fills `kernels`, which has room for MAX_PEAKS, with those that this CPU can run. Counts them. */
unsigned probe_arithmetic_kernels(ArithmeticKernel *kernels);

/* The same for the costs before COST_RANDOM_LOAD, with room for COST_COUNT. */
unsigned probe_cost_kernels(CostKernel *kernels);

/* The width of the vectors that an ArithmeticKernel's `instructions` names: 0 for scalars, and -1
   if the name is unknown. */
int probe_vector_bits(const char *instructions);

/* How many vector widths this CPU has, and the MAX_TRAFFIC_KERNELS of one. 0 is the widest.
   The first kernel of each only reads. */
unsigned probe_traffic_widths(void);
const TrafficKernel *probe_traffic_kernels(unsigned width);

/* Follows `steps` pointers, a multiple of 8, from `start`, and returns the last. */
void *probe_chase(void *start, uint64_t steps);

/* Lets the core's other hardware thread run while this one spins. */
void probe_relax(void);

/* The CPU's name and model numbers, without reading any file. The caller frees it. */
char *probe_cpu_name(void);
