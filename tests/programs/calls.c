/* Calls into BLAS, LAPACK and FFTW. Each scenario prints what it computed, or what it timed. */
#include "truth.h"

#include <complex.h>
#include <dlfcn.h>
#include <fftw3.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    ROW_MAJOR = 101,
    COLUMN_MAJOR = 102,
    PLAIN = 111,
    TRANSPOSED = 112,
    LOWER = 122,
    ROOM = 1 << 20
};

/* Fortran's routines are declared without prototypes, to keep their many pointers out of sight. */
void dgemm_(), dgesv_(), dgeqrf_(), dsyev_(), dgbmv_();
double complex zdotc_();
float snrm2_();
void cblas_daxpy(int n, double alpha, const double *x, int x_step, double *y, int y_step);
void cblas_ssyrk(int layout, int half, int transpose, int n, int k, float alpha, const float *a,
                 int lda, float beta, float *c, int ldc);

static double a[ROOM], b[ROOM], c[ROOM];
static const double one = 1;
static const int step = 1;

static void fill(int n) {
    for (int i = 0; i < n * n; i++) a[i] = b[i] = i % (n + 1) ? 1.0 / (1 + i % 7) : n;
}

static INLINE void multiply(int m, int n, int k) {
    dgemm_("N", "t", &m, &n, &k, &one, a, &m, b, &n, &one, c, &m, (size_t)1, (size_t)1);
}

KEEP static void mixed(char **unused) {
    const int n = 40;
    const int sides = 3;
    const int query = -1;
    const int room = 4000;
    int pivots[40];
    int info = 0;
    fill(n);
    multiply(10, 20, 30); /* product */
    const double complex dot = zdotc_(&n, a, &step, b + 1, &step);
    truth("dot", creal(dot) + cimag(dot));
    truth("norm", snrm2_(&sides, (float[]){1, 2, 2}, &step));
    cblas_ssyrk(ROW_MAJOR, LOWER, PLAIN, 5, 7, 1, (float[35]){1, 2}, 7, 0, (float[25]){0}, 5);
    dgbmv_("N", &n, &n, &step, &sides, &one, a, &n, b, &step, &one, c, &step, (size_t)1);
    dgesv_(&n, &sides, a, &n, pivots, b, &n, &info);
    dgeqrf_(&n, &n, a, &n, b, c, &query, &info);
    dgeqrf_(&n, &n, a, &n, b, c, &room, &info);
    dsyev_("V", "U", &n, a, &n, b, c, &room, &info, (size_t)1, (size_t)1);
    truth("eigenvalue", b[0]);
    truth("absent", dlsym(RTLD_DEFAULT, "dgemm_64_") == NULL);
}

static void run_once(fftw_plan plan) {
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}

KEEP static void transforms(char **unused) {
    fftw_complex *in = (fftw_complex *)a;
    fftw_complex *out = (fftw_complex *)b;
    run_once(fftw_plan_dft_2d(8, 16, in, out, FFTW_BACKWARD, FFTW_ESTIMATE));
    run_once(fftw_plan_dft(4, (int[]){2, 4, 8, 16}, in, out, FFTW_FORWARD, FFTW_ESTIMATE));
    run_once(
        fftw_plan_many_dft_r2c(1, (int[]){64}, 5, a, NULL, 1, 64, out, NULL, 1, 33, FFTW_ESTIMATE));
    run_once(fftw_plan_r2r_1d(32, a, b, FFTW_REDFT10, FFTW_ESTIMATE));
    run_once(fftw_plan_guru64_dft(1, &(fftw_iodim64){256, 1, 1}, 2,
                                  (fftw_iodim64[]){{2, 256, 256}, {3, 512, 512}}, in, out,
                                  FFTW_FORWARD, FFTW_ESTIMATE));
    fftwf_plan single = fftwf_plan_dft_c2r_1d(128, (fftwf_complex *)a, (float *)b, FFTW_ESTIMATE);
    fftwf_execute_dft_c2r(single, (fftwf_complex *)b, (float *)c);
    for (int i = 0; i < 20; i++)
        run_once(fftw_plan_dft_1d(512, in, out, FFTW_FORWARD, FFTW_ESTIMATE));
}

KEEP static void opened(char **arguments) {
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(arguments[0], RTLD_NOW | RTLD_DEEPBIND);
        void (*scale)() = (void (*)())dlsym(library, "dscal_");
        scale(&(int){100}, &one, a, &step);
        dlclose(library);
    }
}

KEEP static void tiny(char **arguments) {
    const long count = strtol(arguments[0], NULL, 10);
    const double start = now();
    for (long i = 0; i < count; i++) cblas_daxpy(4, 2, a, 1, b, 1);
    truth("seconds", now() - start);
}

KEEP static void shapes(char **arguments) {
    double flops = 0;
    for (int i = 0, count = (int)strtol(arguments[0], NULL, 10); i < count; i++) {
        const int m = 1 + i % 100;
        const int n = 1 + i / 100 % 100;
        const int k = 1 + i / 10000;
        dgemm_("N", "N", &m, &n, &k, &(double){0}, a, &m, b, &k, &one, c, &m, (size_t)1, (size_t)1);
        flops += 2.0 * m * n * k;
    }
    multiply(200, 200, 200);
    truth("flops", flops + 16e6);
}

static void *call_a_little(void *unused) {
    for (int i = 0; i < 10; i++) cblas_daxpy(1 + i, 0, a, 1, b, 1);
    return NULL;
}

KEEP static void threads(char **arguments) {
    for (long i = strtol(arguments[0], NULL, 10); i > 0; i -= 4) {
        pthread_t started[4];
        for (int j = 0; j < 4; j++) pthread_create(&started[j], NULL, call_a_little, NULL);
        for (int j = 0; j < 4; j++) pthread_join(started[j], NULL);
    }
}

KEEP static void killed(char **unused) {
    call_a_little(NULL);
    if (fork()) wait(NULL);
    call_a_little(NULL);
    (void)raise(SIGKILL);
}

static void factorise_one(void) {
    static int info;
    dgesv_(&step, &step, a, &step, (int *)c, b, &step, &info);
}

/* At the very top of a coroutine's stack, and at the bottom of recursive OpenMP regions. */
KEEP static void descend(int levels) { // NOLINT(misc-no-recursion)
    enum { STACK_BYTES = 1 << 20 };
    if (levels > 0) {
#pragma omp parallel num_threads(1)
        descend(levels - 1);
        return;
    }
    ucontext_t back;
    ucontext_t coroutine;
    char *stack = mmap(NULL, (size_t)2 * STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + STACK_BYTES, STACK_BYTES, PROT_NONE);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    coroutine.uc_link = &back;
    makecontext(&coroutine, factorise_one, 0);
    swapcontext(&back, &coroutine);
}

KEEP static void corners(char **unused) {
    descend(10);
}

static jmp_buf escape;

void xerbla_(void) {
    longjmp(escape, 1);
}

KEEP static void escapes(char **unused) {
    for (volatile int i = 0; i < 20; i++)
        if (!setjmp(escape)) multiply(-1, 2, 2);
    call_a_little(NULL);
    multiply(2, 2, 2);
}

KEEP static double work(int order, int repeats) {
    const double start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < repeats; i++) {
        if (order > 0) {
            multiply(order, order, order);
            continue;
        }
#pragma omp parallel num_threads(2)
        spin_until(now() - 1e-6 * order);
    }
    return read_clock(CLOCK_PROCESS_CPUTIME_ID) - start;
}

KEEP static double lesser(int order, int repeats) {
    return work(order, repeats);
}

KEEP static double greater(int order, int repeats) {
    return work(order, 3 * repeats);
}

/* Two callers share a pool: of products of an order, or of OpenMP regions of minus so many µs. */
KEEP static void pool(char **arguments) {
    const int order = (int)strtol(arguments[0], NULL, 10);
    const int repeats = (int)strtol(arguments[1], NULL, 10);
    double seconds[2] = {0};
    fill(1000);
    while (seconds[0] + seconds[1] < 1.5) {
        seconds[0] += lesser(order, repeats);
        seconds[1] += greater(order, repeats);
    }
    truth("lesser", seconds[0]);
    truth("greater", seconds[1]);
}

KEEP static void lopsided(char **unused) {
#pragma omp parallel num_threads(2)
#pragma omp master
    spin(0.5);
}

/* Without KEEP, the body ends in a jump to memset and so leaves no frame. */
__attribute__((noinline)) static void clear(char *field, size_t size) {
#pragma omp parallel num_threads(1) firstprivate(field, size)
    memset(field, 0, size);
}

KEEP static void clearing(char **arguments) {
    static char field[1 << 22];
    for (const double end = now() + 0.3; now() < end;) clear(field, sizeof field - !arguments[0]);
    truth("cleared", field[0]);
}

KEEP static void timed(char **arguments) {
    const int order = (int)strtol(arguments[0], NULL, 10);
    double flops = 0;
    fill(order);
    const double start = now();
    for (; now() < start + 1; flops += 2.0 * order * order * order) multiply(order, order, order);
    truth("rate", flops / (now() - start) / 1e9);
}

KEEP static void clocks(char **unused) {
    enum { READS = 20000000 };
    const double start = now();
    for (int i = 0; i < READS; i++) __asm__ volatile("rdtsc" : : : "rax", "rdx");
    truth("seconds", (now() - start) / READS);
}

static volatile long handled;

static void call_in_handler(int signal) {
    static double own[3];
    cblas_daxpy(3, 1, a, 1, own, 1);
    handled++;
}

static void from_handler(char **unused) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = call_in_handler}, NULL);
    ualarm(50, 50);
    long made = 0;
    for (; handled < 2000; made++) cblas_daxpy(4 + (int)(made / 64 % 2), 1, a, 1, b, 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    truth("made", (double)made);
    truth("handled", (double)handled);
}

RUN_SCENARIOS(SCENARIO(from_handler), SCENARIO(mixed), SCENARIO(transforms), SCENARIO(opened),
              SCENARIO(tiny), SCENARIO(shapes), SCENARIO(threads), SCENARIO(killed),
              SCENARIO(corners), SCENARIO(escapes), SCENARIO(pool), SCENARIO(lopsided),
              SCENARIO(clearing), SCENARIO(timed), SCENARIO(clocks))
