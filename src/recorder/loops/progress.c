#include "recorder/loops/progress.h"

#include <math.h>

enum { MAX_INTERVALS = 64, LEAST_INTERVALS = 3, LONGEST_INTERVAL_IN_BURSTS = 4 };

/* The difference of two whole numbers that each stand for any fraction. */
static const double rounding_error = 0.41;
static const double worst_relative_error = 0.6;

/* How far one loop, and the one inside it, got between two positions. */
typedef struct {
    double ns, outer, inner;
    bool has_inner;
} Advance;

static const LoopLevel *level_in(const Position *position, uint64_t identity) {
    for (unsigned i = 0; i < position->count; i++)
        if (position->levels[i].identity == identity) return &position->levels[i];
    return NULL;
}

static double steps_between(const LoopLevel *from, const LoopLevel *to) {
    return (double)induction_steps(from->induction, to->value - from->value);
}

/* False unless both are in the same run of the loop, as far as can be seen. */
static bool find_advance(const Position *from, const Position *to, uint64_t outer, uint64_t inner,
                         Advance *advance) {
    const LoopLevel *start = level_in(from, outer);
    const LoopLevel *end = level_in(to, outer);
    if (!start || !end) return false;
    for (const LoopLevel *around = from->levels; around < start; around++) {
        const LoopLevel *later = level_in(to, around->identity);
        if (later && later->value != around->value) return false;
    }
    const LoopLevel *inner_start = level_in(from, inner);
    const LoopLevel *inner_end = level_in(to, inner);
    const bool has_inner = inner_start && inner_end;
    *advance = (Advance){(double)(to->ran_ns - from->ran_ns), steps_between(start, end),
                         has_inner ? steps_between(inner_start, inner_end) : 0, has_inner};
    return advance->outer >= 0 && to->ran_ns > from->ran_ns;
}

/* Fits outer = pace * ns - share * inner, where `share` is the part of an outer iteration that one
   inner iteration is. Without it, an outer loop that turns once or twice tells little. */
static NativeTime fit(const Advance *natives, unsigned count, const Advance *burst,
                      bool uses_inner) {
    double tt = 0, ti = 0, ii = 0, to = 0, io = 0;
    for (const Advance *a = natives; a < natives + count; a++) {
        tt += a->ns * a->ns;
        ti += a->ns * a->inner;
        ii += a->inner * a->inner;
        to += a->ns * a->outer;
        io += a->inner * a->outer;
    }
    const double determinant = tt * ii - ti * ti;
    if (count < LEAST_INTERVALS + 2 * (unsigned)uses_inner ||
        (uses_inner && determinant <= 1e-3 * tt * ii))
        return (NativeTime){0};
    const double share = uses_inner ? (ti * to - tt * io) / determinant : 0;
    double progress = 0, ns = 0, squares = 0;
    for (const Advance *a = natives; a < natives + count; a++) {
        progress += a->outer + share * a->inner;
        ns += a->ns;
    }
    if (progress <= 0 || share < 0) return (NativeTime){0};
    const double pace = progress / ns;
    for (const Advance *a = natives; a < natives + count; a++)
        squares += pow(a->outer + share * a->inner - pace * a->ns, 2);
    const double own = fmax(burst->outer + share * burst->inner, 0);
    /* Few intervals may agree by chance, so a fit with the inner loop is only half believed. */
    const double scatter = sqrt(squares / (count - 1 - uses_inner));
    const double least = uses_inner ? rounding_error / count : rounding_error;
    const double error = fmax(scatter, least) * sqrt(1 + 1.0 / count) / pace;
    return error <= worst_relative_error * burst->ns ? (NativeTime){own / pace, error}
                                                     : (NativeTime){0};
}

static NativeTime better_of(NativeTime a, NativeTime b) {
    return b.error_ns > 0 && (a.error_ns == 0 || b.error_ns < a.error_ns) ? b : a;
}

static NativeTime by_loop(const Position *positions, unsigned count, const Advance *burst,
                          uint64_t outer, uint64_t inner) {
    Advance all[MAX_INTERVALS], with_inner[MAX_INTERVALS];
    unsigned found = 0, found_with_inner = 0;
    for (unsigned i = 1; i < count && found < MAX_INTERVALS; i++) {
        Advance advance;
        if (positions[i].in_copy ||
            !find_advance(&positions[i - 1], &positions[i], outer, inner, &advance) ||
            advance.ns > LONGEST_INTERVAL_IN_BURSTS * burst->ns)
            continue;
        all[found++] = advance;
        if (advance.has_inner) with_inner[found_with_inner++] = advance;
    }
    return better_of(fit(all, found, burst, false),
                     burst->has_inner ? fit(with_inner, found_with_inner, burst, true)
                                      : (NativeTime){0});
}

NativeTime native_time_of(const Position *positions, unsigned count, unsigned first, unsigned last,
                          CountedIterations *counted, const void *context) {
    const Position *start = &positions[first];
    NativeTime best = {0};
    for (unsigned i = 0; i < start->count; i++) {
        const uint64_t outer = start->levels[i].identity;
        const uint64_t inner = i + 1 < start->count ? start->levels[i + 1].identity : 0;
        Advance burst;
        if (!find_advance(start, &positions[last], outer, inner, &burst)) continue;
        /* A loop that ended and began again in between has run more than its variable shows. */
        const double iterations = (double)counted(start->levels[i].loop, context);
        if (fabs(iterations - burst.outer) <= 1 + 0.01 * iterations)
            best = better_of(best, by_loop(positions, count, &burst, outer, inner));
    }
    return best;
}
