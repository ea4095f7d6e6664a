/* Built by test_lines.py with many compilers and flags. It finds lines by their comments. */
#include "truth.h"

#include <math.h>

enum { LENGTH = 1024 };
static float left[LENGTH], right[LENGTH];
static volatile double sink = 0.5;

static INLINE double relax(double x, int steps) {
    for (int i = 0; i < steps; i++) x = 1 / (1 + x); /* relax */
    return x;
}

static INLINE double settle(double x, int steps) {
    return relax(x, steps) + 1; /* settle */
}

KEEP static double outside(double x, int steps) {
    return relax(x, steps);
}

KEEP static void calls(char **unused) {
    double seconds[2] = {0};
    while (seconds[0] + seconds[1] < 0.6) {
        const double start = now();
        sink = settle(sink, 30000); /* inlined */
        const double middle = now();
        sink = outside(relax(sink, 30000), 60000); /* mixed */
        seconds[0] += middle - start;
        seconds[1] += now() - middle;
    }
    truth("inlined", seconds[0]);
    truth("mixed", seconds[1]);
}

KEEP static double descend(int depth) { // NOLINT(misc-no-recursion)
    if (depth == 0) return relax(sink, 1000000);
    return descend(depth - 1) + 1; /* recursive */
}

KEEP static void recursion(char **unused) {
    for (const double end = now() + 0.4; now() < end;) sink = descend(20);
}

KEEP static void packed(void) {
    for (int i = 0; i < LENGTH; i++) left[i] = 0.5F * left[i] + right[i]; /* packed */
}

KEEP static void chained(void) {
    for (int i = 1; i < LENGTH; i++) right[i] = 0.5F * right[i - 1] + 1; /* chained */
}

KEEP static void widths(char **unused) {
    for (const double end = now() + 0.3; now() < end;)
        for (int i = 0; i < 100; i++) packed();
    for (const double end = now() + 0.3; now() < end;)
        for (int i = 0; i < 100; i++) chained();
}

/* Three lines take turns of random length, far shorter than a period, for `arguments[0]` seconds.
 */
KEEP static void turns(char **arguments) {
    double seconds[3] = {0};
    srand48((long)(now() * 1e6));
    for (const double end = now() + strtod(arguments[0], NULL); now() < end;) {
        const int steps = 1000 + (int)(40000 * drand48());
        double marks[4] = {now()};
        sink = relax(sink, steps / 4); /* small */
        marks[1] = now();
        sink = outside(sink, steps); /* medium */
        marks[2] = now();
        sink = settle(sink, 2 * steps); /* large */
        marks[3] = now();
        for (int i = 0; i < 3; i++) seconds[i] += marks[i + 1] - marks[i];
    }
    truth("small", seconds[0]);
    truth("medium", seconds[1]);
    truth("large", seconds[2]);
}

KEEP static void parallel(char **unused) {
#ifdef _OPENMP
#pragma omp parallel num_threads(2) /* directive */
#endif
    { spin(0.3); }
}

RUN_SCENARIOS(SCENARIO(calls), SCENARIO(recursion), SCENARIO(widths), SCENARIO(turns),
              SCENARIO(parallel))
