/* Spends half of its time in a matrix product and half asleep. A profile should say so.
   cc -O2 -g solver.c -o solver -lblas && flopwatch run -- ./solver [SECONDS] */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ORDER = 1200 };

void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *lda, const double *b,
            const int *ldb, const double *beta, double *c, const int *ldc);

static double a[ORDER * ORDER], b[ORDER * ORDER], product[ORDER * ORDER];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static double multiply(void) {
    const int n = ORDER;
    const double one = 1;
    const double zero = 0;
    const double start = now();
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &zero, product, &n);
    return now() - start;
}

__attribute__((noinline)) static double rest(double seconds) {
    const long nanoseconds = (long)(seconds * 1e9);
    const double start = now();
    nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
    return now() - start;
}

int main(int argc, char **argv) {
    const double duration = argc > 1 ? strtod(argv[1], NULL) : 4;
    for (int i = 0; i < ORDER * ORDER; i++) a[i] = b[i] = 1.0 / (1 + i % 7);

    double multiplying = 0;
    double resting = 0;
    while (multiplying + resting < duration) {
        const double took = multiply();
        multiplying += took;
        resting += rest(took);
    }
    printf("By its own clock: multiply %.2f s, rest %.2f s\n", multiplying, resting);
    return 0;
}
