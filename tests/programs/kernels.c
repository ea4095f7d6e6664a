/* Calls real numerical libraries.

   usage: kernels KIND step        small calls, between the stops that against_truth waits for
          kernels KIND ROUNDS      large calls, for sampling

   KIND is blas, gemm, fftw, gmp, libc or awkward. BLAS_LIBRARY names the BLAS to load. */
#include "awkward.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fftw3.h>
#include <gmp.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline))

enum { LARGEST = 1000 };

static double a[2 * LARGEST * LARGEST], b[2 * LARGEST * LARGEST], c[2 * LARGEST * LARGEST];
static const double one[2] = {1, 0};
static volatile long sink;

typedef void Routine(const void *, ...);

static Routine *blas(const char *name) {
    static void *library;
    const char *path = getenv("BLAS_LIBRARY");
    if (!library) library = dlopen(path ? path : "libblas.so.3", RTLD_LAZY | RTLD_GLOBAL);
    Routine *routine = library ? (Routine *)dlsym(library, name) : NULL;
    if (!routine) exit(1);
    return routine;
}

KEEP static void gemm(bool small) {
    const int n = small ? 27 : LARGEST;
    blas("dgemm_")("N", "N", &n, &n, &n, one, a, &n, b, &n, one, c, &n);
    sink++;
}

KEEP static void other_blas(bool small) {
    const int n = small ? 15 : LARGEST / 2;
    const int length = small ? 77 : LARGEST * LARGEST;
    const int step = 1;
    gemm(small);
    blas("sgemm_")("T", "N", &n, &n, &n, (float[]){1}, a, &n, b, &n, (float[]){0}, c, &n);
    blas("zgemm_")("N", "C", &n, &n, &n, one, a, &n, b, &n, (double[]){0, 0}, c, &n);
    blas("dtrmm_")("L", "U", "N", "U", &n, &n, one, a, &n, c, &n);
    blas("dtrsm_")("R", "L", "N", "U", &n, &n, one, a, &n, c, &n);
    blas("dgemv_")("N", &n, &n, one, a, &n, b, &step, one, c, &step);
    blas("dsymv_")("U", &n, one, a, &n, b, &step, one, c, &step);
    blas("daxpy_")(&length, one, a, &step, c, &step);
    blas("idamax_")(&length, a, &step);
    sink++;
}

KEEP static void fftw(bool small) {
    static fftw_plan plans[3];
    const int scale = small ? 1 : 1024;
    if (!plans[0]) {
        plans[0] = fftw_plan_dft_1d(256 * scale, (fftw_complex *)a, (fftw_complex *)c, FFTW_FORWARD,
                                    FFTW_ESTIMATE);
        plans[1] = fftw_plan_dft_r2c_2d(15 * scale, 14, a, (fftw_complex *)c, FFTW_ESTIMATE);
        plans[2] = fftw_plan_r2r_1d(34 * scale, a, c, FFTW_REDFT10, FFTW_ESTIMATE);
    }
    for (int i = 0; i < 3; i++) fftw_execute(plans[i]);
}

KEEP static void gmp(bool small) {
    mpz_t x;
    mpz_t y;
    mpz_inits(x, y, NULL);
    mpz_ui_pow_ui(x, 3, small ? 2500 : 400000);
    mpz_fac_ui(y, small ? 200 : 30000);
    mpz_tdiv_q(y, x, y);
    mpz_sqrt(x, x);
    mpz_gcd(x, x, y);
    mpz_clears(x, y, NULL);
}

static int compare(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void on_signal(int number) {
    sink += number;
}

/* Lazy binding, a callback, the vDSO and a signal frame. */
KEEP static void libc(bool small) {
    char text[64];
    struct timespec now;
    memcpy(c, a, 40 * sizeof *a);
    qsort(c, 40, sizeof *c, compare);
    sink += snprintf(text, sizeof text, "%g %s", cbrt(a[3]), "text") + (long)strtod(text, NULL);
    clock_gettime(CLOCK_MONOTONIC, &now);
    sink += raise(SIGUSR1);
    sink += (long)tgamma(a[5] + small);
}

KEEP static void touch(void) {
    sink++;
}

/* A frame that can be left only through the frame pointer, which the callees overwrite. */
KEEP static void awkward(bool small) {
    Awkward *const functions[] = {UNWINDABLE_AWKWARDS};
    volatile char *scratch = alloca(64 + (size_t)(sink & 64));
    scratch[0] = 0;
    page_aligned(touch, 2);
    silent_table(touch, 2);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        functions[i](touch, small ? 2 : 3000000);
    sink += scratch[0];
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(bool small);
    } kinds[] = {{"blas", other_blas}, {"gemm", gemm}, {"fftw", fftw},
                 {"gmp", gmp},         {"libc", libc}, {"awkward", awkward}};
    void (*run)(bool) = NULL;
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(argv[1], kinds[i].name) == 0) run = kinds[i].run;
    if (!run || signal(SIGUSR1, on_signal) == SIG_ERR) return 2;
    const bool stepped = strcmp(argv[2], "step") == 0;
    for (int i = 0; i < (stepped ? 4000 : 2 * LARGEST * LARGEST); i++)
        a[i] = b[i] = 1e-3 / (1 + i % 11);

    if (!stepped) {
        for (long round = strtol(argv[2], NULL, 10); round > 0; round--) run(false);
        printf("%a\n", c[7]);
        return 0;
    }
    if (run != libc) run(true); /* loading and planning would take millions of steps */
    sink += raise(SIGSTOP);
    run(true);
    return raise(SIGSTOP);
}
