/* usage: steps [STEPS [STENCIL_PERCENT [ALL_PERCENT]]]
   A fixed amount of work, of kinds that a machine's drift touches differently. The percentages
   plant a change for `flopwatch diff` to find, in one function or in everything. */
#include "truth.h"

#include <flopwatch.h>
#include <math.h>

enum { CELLS = 1 << 15, TABLE = 1 << 21, ORDER = 256, KEYS = 4000 };

void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *lda, const double *b,
            const int *ldb, const double *beta, double *c, const int *ldc);

static double field[CELLS], matrix[ORDER * ORDER], product[ORDER * ORDER];
static uint32_t table[TABLE], keys[KEYS], seed = 1;
static volatile double sink;

static INLINE uint32_t draw(void) {
    return seed = seed * 1664525 + 1013904223;
}

KEEP static void stencil(long sweeps) {
    FW_BEGIN(region, "solver", "stencil");
    for (long sweep = 0; sweep < sweeps; sweep++)
        for (int i = 1; i < CELLS / 8; i++) field[i] = 0.25 * (field[i - 1] + field[i + 1]) + 1;
    FW_END(region, sweeps * 3 * (CELLS / 8), sweeps * 16 * (CELLS / 8));
}

KEEP static void scatter(void) {
    FW_BEGIN(region, "solver", "scatter");
    for (int i = 0; i < 300000; i++) table[draw() >> 11]++;
    sink = table[0];
    FW_END(region, 0, 300000UL * 8);
}

KEEP static void multiply(void) {
    const int n = ORDER;
    dgemm_("N", "N", &n, &n, &n, &(double){1}, matrix, &n, matrix, &n, &(double){0}, product, &n);
}

KEEP static void evaluate(void) {
    for (int i = 0; i < CELLS; i++) sink += exp(-1e-4 * i) * sin(i);
}

static int compare_keys(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

KEEP static void reorder(void) {
    for (int i = 0; i < KEYS; i++) keys[i] = draw();
    qsort(keys, KEYS, sizeof *keys, compare_keys);
}

int main(int argc, char **argv) {
    long settings[] = {50, 100, 100};
    for (int i = 1; i < argc && i <= 3; i++) settings[i - 1] = strtol(argv[i], NULL, 10);
    for (int i = 0; i < ORDER * ORDER; i++) matrix[i] = 1.0 / (1 + i % 7);
    for (long step = 0; step < settings[0] * settings[2] / 100; step++) {
        FW_BEGIN(region, "solver", "step");
        stencil(settings[1]);
        scatter();
        multiply();
        evaluate();
        reorder();
        FW_END(region, 0, 0);
    }
    return 0;
}
