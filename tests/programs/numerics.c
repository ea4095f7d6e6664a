/* usage: numerics phases SECONDS [KERNEL...]   each kernel in turn, for that long
          numerics blind SECONDS [KERNEL...]    the same, with no counter in the calling loop
          numerics turns SECONDS MICROSECONDS [KERNEL...]   all of them over and over, in slices
          numerics threads SECONDS [KERNEL...]  as phases, on two threads at once
   Loops of the kinds that numerical programs have. Prints the exact flops of each function. */
#include "truth.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SHORT = 400, LONG = 12 << 20, SIDE = 160, CELLS = 6000, MOST_LINKS = 24, BLOCK = 1 << 17 };

typedef struct {
    double *x, *y;
    float *field, *next;
    int *first, *links;
    size_t offset; /* of the next block of the long arrays */
    double kept;
} Data;

/* Each returns its flops. */

KEEP static double scale_short(Data *data) {
    double *restrict y = data->y;
    const double *restrict x = data->x;
    for (int i = 0; i < SHORT; i++) y[i] = 0.5 * y[i] + x[i];
    return 2 * SHORT;
}

KEEP static double scale_long(Data *data) {
    data->offset = (data->offset + BLOCK) % LONG;
    double *restrict y = data->y + data->offset;
    const double *restrict x = data->x + data->offset;
    for (int i = 0; i < BLOCK; i++) y[i] = 0.5 * y[i] + x[i];
    return 2 * BLOCK;
}

KEEP static double smooth(Data *data) {
    const float *restrict u = data->field;
    float *restrict v = data->next;
    for (int row = SIDE; row < SIDE * (SIDE - 1); row += SIDE)
        for (int i = row + 1; i < row + SIDE - 1; i++)
            v[i] = 0.2F * (u[i - SIDE] + u[i - 1] + u[i] + u[i + 1] + u[i + SIDE]);
    return 5.0 * (SIDE - 2) * (SIDE - 2);
}

/* Its rows have uneven lengths, which a branch predictor learns for the original alone. */
KEEP static double gather(Data *data) {
    for (int cell = 0; cell < CELLS; cell++) {
        double sum = 0;
        for (int k = data->first[cell]; k < data->first[cell + 1]; k++)
            sum += data->x[k] * data->x[data->links[k]];
        data->y[cell] = sum;
    }
    return 2.0 * data->first[CELLS];
}

KEEP static double repel(Data *data) {
    long close = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        double push = 0;
        for (int k = data->first[cell]; k < data->first[cell + 1]; k++) {
            const double gap = data->x[cell] - data->x[data->links[k]];
            if (gap < 0.2) continue;
            push += 1 / (gap * gap);
            close++;
        }
        data->y[cell] = push;
    }
    return (double)(data->first[CELLS] + 3 * close);
}

KEEP static double sum_up(Data *data) {
    double sum = 0;
    for (int i = 0; i < 4 * SHORT; i++) sum += data->x[i];
    data->kept = sum;
    return 4 * SHORT;
}

/* Loops of three trips, which the compiler may not unroll. */
KEEP static double rotate(Data *data) {
    volatile int hidden = 3;
    const int order = hidden;
    for (int point = 0; point < SHORT; point++)
        for (int row = 0; row < order; row++) {
            double sum = 0;
            for (int k = 0; k < order; k++) sum += data->x[3 * row + k] * data->x[3 * point + k];
            data->y[3 * point + row] = sum;
        }
    return 18 * SHORT;
}

KEEP static double columns(Data *data) {
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++) data->y[row * SIDE + column] *= 0.999;
    return SIDE * SIDE;
}

KEEP static double parabola(double x) {
    return (0.3 * x + 0.2) * x + 0.1;
}

static double call_parabola(Data *data) {
    double (*volatile hidden)(double) = parabola;
    double (*function)(double) = hidden;
    for (int i = 0; i < 10 * SHORT; i++) data->y[i] = function(data->x[i]);
    return 4 * 10 * SHORT;
}

/* Most of its time goes on page faults. */
KEEP static double fill_fresh(Data *data) {
    double *y =
        mmap(NULL, BLOCK * sizeof *y, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < BLOCK; i++) y[i] = 3 * data->x[i];
    munmap(y, BLOCK * sizeof *y);
    return BLOCK;
}

/* About half of its time goes on a system call. */
KEEP static double after_reading(Data *data) {
    char bytes[4096];
    const int fd = open("/dev/urandom", O_RDONLY);
    if (read(fd, bytes, sizeof bytes) < 0) abort();
    close(fd);
    double product = 1;
    for (int i = 0; i < 30 * SHORT; i++) product *= data->x[SIDE];
    data->kept = product;
    return 30 * SHORT;
}

typedef struct {
    const char *name;
    double (*run)(Data *data);
} Kernel;

static const Kernel kernels[] = {{"scale_short", scale_short},
                                 {"scale_long", scale_long},
                                 {"smooth", smooth},
                                 {"gather", gather},
                                 {"repel", repel},
                                 {"sum_up", sum_up},
                                 {"rotate", rotate},
                                 {"columns", columns},
                                 {"parabola", call_parabola},
                                 {"fill_fresh", fill_fresh},
                                 {"after_reading", after_reading}};
enum { KERNELS = sizeof kernels / sizeof *kernels };

typedef struct {
    double seconds, slice_s;
    bool is_blind, is_chosen[KERNELS];
    double flops[KERNELS];
} Run;

static uint32_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33);
}

static Data data_new(bool is_long) {
    const size_t count = is_long ? LONG : CELLS * MOST_LINKS;
    Data data = {.x = malloc(count * sizeof(double)),
                 .y = malloc(count * sizeof(double)),
                 .field = calloc((size_t)SIDE * SIDE, sizeof(float)),
                 .next = calloc((size_t)SIDE * SIDE, sizeof(float)),
                 .first = calloc(CELLS + 1, sizeof(int)),
                 .links = calloc((size_t)CELLS * MOST_LINKS, sizeof(int))};
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) data.x[i] = data.y[i] = (draw(&state) % 1024) / 1024.0;
    data.x[SIDE] = 1;
    for (int cell = 0; cell < CELLS; cell++) {
        data.first[cell + 1] = data.first[cell] + 2 + (int)(draw(&state) % (MOST_LINKS - 2));
        for (int k = data.first[cell]; k < data.first[cell + 1]; k++)
            data.links[k] = (int)(draw(&state) % CELLS);
    }
    return data;
}

KEEP static double repeat(const Kernel *kernel, Data *data, double seconds) {
    double flops = 0;
    const double end = now() + seconds;
    for (long pass = 1; pass % 4 || now() < end; pass++) flops += kernel->run(data);
    return flops;
}

KEEP static double repeat_blindly(const Kernel *kernel, Data *data, double seconds) {
    double flops = 0;
    for (const double end = now() + seconds; now() < end;) flops += kernel->run(data);
    return flops;
}

static double cpu_s(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* In CPU time, so that a busy machine does not thin out the samples. */
static void run_phase(Run *run, int kernel, Data *data) {
    const double goal = cpu_s() + run->seconds;
    for (double left = 0; (left = goal - cpu_s()) > 0;)
        run->flops[kernel] +=
            (run->is_blind ? repeat_blindly : repeat)(&kernels[kernel], data, left);
}

/* Each turn is so many passes, not so much time, as in a real program. */
static void run_in_turns(Run *run, Data *data) {
    enum { TRIAL_PASSES = 16 };
    double passes[KERNELS] = {0};
    for (int i = 0; i < KERNELS; i++) {
        const double start = cpu_s();
        for (int pass = 0; run->is_chosen[i] && pass < TRIAL_PASSES; pass++)
            run->flops[i] += kernels[i].run(data);
        if (run->is_chosen[i]) passes[i] = TRIAL_PASSES * run->slice_s / (cpu_s() - start);
    }
    uint64_t state = (uint64_t)getpid();
    for (const double goal = cpu_s() + run->seconds; cpu_s() < goal;)
        for (int i = 0; i < KERNELS; i++) {
            const long count =
                (long)(passes[i] * (750 + draw(&state) % 500) / 1000) + run->is_chosen[i];
            for (long pass = 0; pass < count; pass++) run->flops[i] += kernels[i].run(data);
        }
}

static void *work(void *argument) {
    Run *run = argument;
    Data data = data_new(run->is_chosen[1]);
    if (run->slice_s > 0) run_in_turns(run, &data);
    for (int i = 0; run->slice_s <= 0 && i < KERNELS; i++)
        if (run->is_chosen[i]) run_phase(run, i, &data);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    const bool takes_turns = strcmp(argv[1], "turns") == 0 && argc > 3;
    const int first_name = takes_turns ? 4 : 3;
    Run run = {.seconds = strtod(argv[2], NULL),
               .slice_s = takes_turns ? strtod(argv[3], NULL) / 1e6 : 0,
               .is_blind = strcmp(argv[1], "blind") == 0};
    for (int i = 0; i < KERNELS; i++) {
        run.is_chosen[i] = argc == first_name;
        for (int j = first_name; j < argc; j++)
            run.is_chosen[i] |= !strcmp(argv[j], kernels[i].name);
    }
    Run other = run;
    pthread_t thread;
    const bool is_threaded = strcmp(argv[1], "threads") == 0;
    if (is_threaded) pthread_create(&thread, NULL, work, &other);
    work(&run);
    if (is_threaded) pthread_join(thread, NULL);
    for (int i = 0; i < KERNELS; i++)
        if (run.is_chosen[i]) printf("%s %.0f\n", kernels[i].name, run.flops[i] + other.flops[i]);
    return 0;
}
