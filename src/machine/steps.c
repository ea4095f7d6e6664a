/* A level of cache is a plateau: about an octave of sizes, or more, with one latency. Plateaus are
   taken widest first, and each rules out all latencies near its own, so that the small rise where a
   TLB runs out makes no level. A step is the climb from one plateau to the next. */
#include "machine/steps.h"

#include <math.h>

#define PLATEAU_RISE 1.3  /* the most that latency grows along a plateau */
#define PLATEAU_WIDTH 1.7 /* the least that size grows along it */
#define LEVEL_RATIO 1.9   /* the least between the latencies of two levels */
#define STEEP_RISE 1.45   /* within a doubling of the size; a slower climb is no step */
#define LINE_RISE 1.15

/* Shares of the loads that miss, at a cache's size and at the ends of its range. */
#define MISSES_AT_LOW 0.05
#define MISSES_AT_SIZE 0.3
#define MISSES_AT_HIGH 0.6

typedef struct {
    unsigned count;
    double bytes[MAX_LATENCY_POINTS], ns[MAX_LATENCY_POINTS]; /* neither ever falls */
} Curve;

static double median_of_three(double a, double b, double c) {
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

/* A larger working set is never faster, so a point is no slower than any to its right. The median
   keeps one point that is too fast from pulling down all before it, and a slow last point from
   making a level. */
static Curve without_noise(const LatencyPoint *points, unsigned count) {
    Curve curve = {.count = count};
    double least = INFINITY;
    for (unsigned i = count; i-- > 0;) {
        const LatencyPoint *middle = &points[CLAMP(i, 1, count - 2)];
        least = fmin(least, median_of_three(middle[-1].ns, middle->ns, middle[1].ns));
        curve.bytes[i] = (double)points[i].bytes;
        curve.ns[i] = least;
    }
    return curve;
}

static double ns_at(const Curve *curve, double bytes) {
    unsigned i = 0;
    while (i + 1 < curve->count && curve->bytes[i + 1] <= bytes) i++;
    if (i + 1 == curve->count || bytes <= curve->bytes[i]) return curve->ns[i];
    const double part = (bytes - curve->bytes[i]) / (curve->bytes[i + 1] - curve->bytes[i]);
    return curve->ns[i] + part * (curve->ns[i + 1] - curve->ns[i]);
}

/* The first point that is slower than `ns`, but not the curve's first; or its last. */
static unsigned first_above(const Curve *curve, double ns) {
    unsigned i = 1;
    while (i + 1 < curve->count && curve->ns[i] <= ns) i++;
    return i;
}

static double bytes_at(const Curve *curve, double ns) {
    const unsigned i = first_above(curve, ns);
    const double part = (ns - curve->ns[i - 1]) / (curve->ns[i] - curve->ns[i - 1]);
    return curve->bytes[i - 1] + fmin(fmax(part, 0), 1) * (curve->bytes[i] - curve->bytes[i - 1]);
}

static bool is_new_level(const GArray *levels, double ns) {
    for (unsigned i = 0; i < levels->len; i++)
        if (fabs(log(ns / *AT(levels, double, i))) < log(LEVEL_RATIO)) return false;
    return true;
}

/* The latency of the widest plateau that is not near one of `levels`; or 0. */
static double widest_plateau(const Curve *curve, const GArray *levels) {
    double widest = PLATEAU_WIDTH;
    double ns = 0;
    for (unsigned first = 0, last = 0; first < curve->count; first++) {
        while (last + 1 < curve->count && curve->ns[last + 1] <= PLATEAU_RISE * curve->ns[first])
            last++;
        const double width = curve->bytes[last] / curve->bytes[first];
        const double middle_ns = curve->ns[(first + last) / 2];
        if (width <= widest || !is_new_level(levels, middle_ns)) continue;
        widest = width;
        ns = middle_ns;
    }
    return ns;
}

static int compare_latencies(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Ascending. The curve's end counts as a plateau, since it may stop before it flattens. */
static GArray *plateau_latencies(const Curve *curve) {
    GArray *levels = ARRAY_OF(double);
    for (double ns = 0; (ns = widest_plateau(curve, levels)) > 0;) g_array_append_val(levels, ns);
    const double end_ns = curve->ns[curve->count - 1];
    if (is_new_level(levels, end_ns)) g_array_append_val(levels, end_ns);
    g_array_sort(levels, compare_latencies);
    return levels;
}

static bool is_steep(const Curve *curve, double lower_ns, double upper_ns) {
    for (unsigned i = first_above(curve, lower_ns) - 1; i < first_above(curve, upper_ns); i++)
        if (fmin(ns_at(curve, 2 * curve->bytes[i]), upper_ns) >= STEEP_RISE * curve->ns[i])
            return true;
    return false;
}

/* Plateaus slope, so the latencies of a hit and a miss are read close to the step. */
static Step place_step(const Curve *curve, double lower_ns, double upper_ns) {
    const double roughly = bytes_at(curve, sqrt(lower_ns * upper_ns));
    const double hit_ns = ns_at(curve, roughly / 2);
    const double miss_ns = fmin(upper_ns, ns_at(curve, roughly * 3)) - hit_ns;
    return (Step){
        .bytes = (uint64_t)bytes_at(curve, hit_ns + MISSES_AT_SIZE * miss_ns),
        .bytes_low =
            (uint64_t)curve->bytes[first_above(curve, hit_ns + MISSES_AT_LOW * miss_ns) - 1],
        .bytes_high = (uint64_t)curve->bytes[first_above(curve, hit_ns + MISSES_AT_HIGH * miss_ns)],
        .ns = lower_ns};
}

Staircase find_steps(const LatencyPoint *points, unsigned count) {
    Staircase staircase = {0};
    if (count < 3) return staircase;
    const Curve curve = without_noise(points, count);
    g_autoptr(GArray) levels = plateau_latencies(&curve);
    staircase.last_ns = *AT(levels, double, 0);
    for (unsigned i = 1; i < levels->len && staircase.count < MAX_CACHES; i++) {
        const double lower_ns = *AT(levels, double, i - 1);
        const double upper_ns = *AT(levels, double, i);
        if (!is_steep(&curve, lower_ns, upper_ns)) continue;
        staircase.steps[staircase.count++] = place_step(&curve, lower_ns, upper_ns);
        staircase.last_ns = upper_ns;
    }
    return staircase;
}

/* The first distance from which every pair is slower than every closer one. */
unsigned find_line_bytes(const LatencyPoint *points, unsigned count) {
    double slowest_closer = 0;
    for (unsigned i = 1; i < count; i++) {
        slowest_closer = fmax(slowest_closer, points[i - 1].ns);
        double fastest = INFINITY;
        for (unsigned further = i; further < count; further++)
            fastest = fmin(fastest, points[further].ns);
        if (fastest >= LINE_RISE * slowest_closer) return (unsigned)points[i].bytes;
    }
    return 0;
}
