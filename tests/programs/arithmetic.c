/* Work that the views should show: loops with known flops, in regions that declare them rightly,
   wrongly and not at all. The arguments multiply the rounds of `scale`, and the time that each of
   `chain`'s flops takes. */
#include <flopwatch.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, ROUNDS = 300000, STEPS = 60000000 };

static double x[COUNT], y[COUNT];

__attribute__((noinline)) static void scale(long rounds) {
    for (long round = 0; round < rounds; round++) {
        for (int i = 0; i < COUNT; i++) {
            const double product = 0.5 * y[i]; /* one flop */
            y[i] = product + x[i] - 0.25;      /* two flops */
        }
        __asm__ volatile("" ::: "memory");
    }
}

__attribute__((noinline)) static double chain(double value, long idle) {
    uint64_t state = 1;
    for (long step = 0; step < STEPS; step++) {
        value = value * 0.5 + 1;
        for (long i = 0; i < idle; i++) state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9 + 1;
    }
    return value + (double)(state & 1);
}

__attribute__((noinline)) static double divide(double value) {
    for (long step = 0; step < STEPS; step++) value = 3 / (value + 1);
    return value;
}

int main(int argc, char **argv) {
    const long rounds = ROUNDS * (argc > 1 ? strtol(argv[1], NULL, 10) : 1);
    const long idle = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    for (int i = 0; i < COUNT; i++) x[i] = i;
    FW_BEGIN(silent, "work", "silent");
    scale(rounds);
    FW_END(silent, 0, 0);
    FW_BEGIN(right, "work", "right");
    double value = chain(y[1], idle);
    FW_END(right, (uint64_t)2 * STEPS, 0);
    FW_BEGIN(wrong, "work", "wrong");
    value = divide(value);
    FW_END(wrong, (uint64_t)20 * STEPS, 0);
    printf("%g\n", value);
    return 0;
}
