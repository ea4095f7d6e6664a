/* A loop for each limit that the loops view can name. Usage: limits SECONDS [NAME...]
   Each runs for that much CPU time, on every OpenMP thread, with data of its own. */
#include "truth.h"

#include <stdint.h>

enum { SMALL = 768, MIDDLE = 8 << 10, LARGE = 16 << 20, SIDE = 4096, CHAINS = 12, LANES = 4 };

typedef double Vector __attribute__((vector_size(LANES * sizeof(double))));

typedef struct {
    double *a, *b, *c;
    uint32_t *next; /* one random cycle */
} Data;

static INLINE void triad(size_t n, double *restrict a, const double *b, const double *c) {
    for (size_t i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
}

KEEP static void from_l1(const Data *data) {
    triad(SMALL, data->a, data->a + SMALL, data->a + (size_t)2 * SMALL);
}

KEEP static void from_l2(const Data *data) {
    triad(MIDDLE, data->a, data->b, data->c);
}

KEEP static void from_memory(const Data *data) {
    triad(LARGE, data->a, data->b, data->c);
}

KEEP static void by_columns(const Data *data) {
    double *restrict a = data->a;
    for (size_t column = 0; column < SIDE; column += SIDE / 64)
        for (size_t row = 0; row < SIDE - 8; row++) a[row * (SIDE + 8) + column] += 1;
}

KEEP static void arithmetic(const Data *data) {
    Vector x[CHAINS];
    memcpy(x, data->b, sizeof x);
    for (int i = 0; i < SMALL; i++)
#pragma GCC unroll CHAINS
        for (int j = 0; j < CHAINS; j++) x[j] = x[j] * 0.5 + 0.25;
    memcpy(data->a, x, sizeof x);
}

/* Volatile stores are not vectorised. */
KEEP static void scalar(const Data *data) {
    volatile double *a = data->a;
    const double *b = data->b;
    for (size_t i = 0; i < SMALL; i++) a[i] = ((0.1 * b[i] + 0.2) * b[i] + 0.3) * b[i] + 0.4;
}

KEEP static void divides(const Data *data) {
    double *restrict a = data->a;
    const double *b = data->b;
    for (size_t i = 0; i < SMALL; i++) a[i] = 1 / b[i];
}

KEEP static void chain(const Data *data) {
    double sum = 0;
    for (size_t i = 0; i < (size_t)4 * SMALL; i++) sum = sum * 0.5 + data->b[i];
    data->a[0] = sum;
}

KEEP static void gather(const Data *data) {
    volatile double *a = data->a;
    for (size_t i = 0; i < LARGE / 8; i++) a[i] = 2 * data->b[data->next[i]];
}

KEEP static void chase(const Data *data) {
    double sum = 0;
    static _Thread_local uint32_t last;
    uint32_t at = last;
    for (size_t i = 0; i < LARGE / 64; i++, at = data->next[at]) sum += at;
    last = at;
    data->a[0] = sum;
}

/* Its branch is a coin toss, which is none of the limits. */
KEEP static void branches(const Data *data) {
    static _Thread_local uint64_t state = 1;
    uint64_t random = state;
    for (size_t i = 0; i < SMALL; i++) {
        random = random * 6364136223846793005U + 1;
        if (random >> 63) ((volatile double *)data->a)[i] = data->b[i] * 3;
    }
    state = random;
}

static double *filled(void) {
    double *array = aligned_alloc(4096, LARGE * sizeof *array);
    for (size_t i = 0; array && i < LARGE; i++) array[i] = 1.5 + (double)(i % 7);
    return array;
}

static int is_asked_for(const char *name, char **names) {
    for (char **each = names; *each; each++)
        if (strcmp(*each, name) == 0) return 1;
    return !*names;
}

static void run_kernels(double seconds, char **names) {
    static const struct {
        const char *name;
        void (*run)(const Data *);
        int calls; /* between looks at the clock */
    } kernels[] = {{"from_l1", from_l1, 4000},
                   {"from_l2", from_l2, 400},
                   {"from_memory", from_memory, 1},
                   {"by_columns", by_columns, 1},
                   {"arithmetic", arithmetic, 1000},
                   {"scalar", scalar, 1000},
                   {"divides", divides, 1000},
                   {"chain", chain, 200},
                   {"gather", gather, 1},
                   {"chase", chase, 1},
                   {"branches", branches, 200}};
    const Data data = {filled(), filled(), filled(), malloc(LARGE * sizeof *data.next)};
    if (!data.a || !data.b || !data.c || !data.next) abort();
    for (uint32_t i = 0; i < LARGE; i++) data.next[i] = (i * 1664525 + 1013904223) % LARGE;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        if (!is_asked_for(kernels[i].name, names)) continue;
#pragma omp barrier
        for (const double end_s = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
             read_clock(CLOCK_THREAD_CPUTIME_ID) < end_s;)
            for (int call = 0; call < kernels[i].calls; call++) kernels[i].run(&data);
    }
    free(data.a);
    free(data.b);
    free(data.c);
    free(data.next);
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
#pragma omp parallel
    run_kernels(strtod(argv[1], NULL), argv + 2);
}
