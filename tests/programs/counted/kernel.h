/* The programs in this folder do things that a counting copy could get wrong, and in between run a
   kernel with known flops. What they print does not depend on timing or on addresses. */
#pragma once

#include "../truth.h"

#include <stdbool.h>
#include <stdint.h>

enum { KERNEL_STEPS = 200, KERNEL_FLOPS = 3 * KERNEL_STEPS, ROUNDS = 200000 /* about 0.1 s */ };

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

__attribute__((noreturn)) static inline void fail(const char *condition, int line) {
    (void)fprintf(stderr, "line %d: %s\n", line, condition);
    _Exit(1);
}

static long kernel_calls;

KEEP static double kernel(double x) {
    for (int i = 0; i < KERNEL_STEPS; i++) x = x * (1 - x) * 3.9; /* kernel */
    return x;
}

/* The map is chaotic, so one wrong bit shows in the result. */
KEEP static double work(long rounds) {
    double (*volatile call)(double) = kernel;
    double x = 0.3;
    for (long i = 0; i < rounds; i++) x = call(x);
    __atomic_fetch_add(&kernel_calls, rounds, __ATOMIC_RELAXED);
    return x;
}

static inline void print_flops(void) {
    truth("kernel", (double)kernel_calls * (int)KERNEL_FLOPS);
}
