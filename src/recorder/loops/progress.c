#include "recorder/loops/progress.h"

#include <math.h>

enum { MAX_INTERVALS = 64, LEAST_INTERVALS = 3, LONGEST_BRIEF_IN_BURSTS = 4 };

/* The difference of two whole numbers that each stand for any fraction. */
static const double rounding_error = 0.41;
/* The variance among intervals comes from the machine's changing speed, which the pace takes in,
   and from iterations of uneven work, which it does not. This part is taken to be the latter. */
static const double uneven_work = 0.15;
static const double worst_relative_error = 0.25, widest_pace_change = 0.4;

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

/* The intervals in the original code around a burst. Where snapshots pause, one is long. */
typedef struct {
    Advance brief[MAX_INTERVALS], lengthy[MAX_INTERVALS];
    unsigned brief_count, lengthy_count;
} Intervals;

/* Progress is `outer` plus this share of `inner`. Without it, an outer loop that turns once or
   twice in an interval tells little. */
typedef struct {
    double share;
    double spread; /* the root of the sum of squares of `inner`, beyond what time explains */
} InnerShare;

/* By least squares. Its spread is 0 if it cannot be told. */
static InnerShare fit_inner_share(const Intervals *intervals) {
    double time_time = 0, time_inner = 0, inner_inner = 0, time_outer = 0, inner_outer = 0;
    for (const Advance *a = intervals->brief; a < intervals->brief + intervals->brief_count; a++) {
        time_time += a->ns * a->ns;
        time_inner += a->ns * a->inner;
        inner_inner += a->inner * a->inner;
        time_outer += a->ns * a->outer;
        inner_outer += a->inner * a->outer;
    }
    const double determinant = time_time * inner_inner - time_inner * time_inner;
    if (determinant <= 1e-3 * time_time * inner_inner) return (InnerShare){0};
    const double share = (time_inner * time_outer - time_time * inner_outer) / determinant;
    return share > 0 ? (InnerShare){share, sqrt(determinant / time_time)} : (InnerShare){0};
}

static double progress_of(const Advance *advance, InnerShare inner) {
    return advance->outer + inner.share * advance->inner;
}

static NativeTime fit(const Intervals *intervals, const Advance *burst, bool uses_inner) {
    const unsigned count = intervals->brief_count;
    if (count < LEAST_INTERVALS + 2 * (unsigned)uses_inner) return (NativeTime){0};
    const InnerShare inner = uses_inner ? fit_inner_share(intervals) : (InnerShare){0};
    double progress = 0, ns = 0, squares = 0;
    for (unsigned i = 0; i < count; i++) {
        progress += progress_of(&intervals->brief[i], inner);
        ns += intervals->brief[i].ns;
    }
    if (progress <= 0 || (uses_inner && inner.spread == 0)) return (NativeTime){0};
    const double brief_pace = progress / ns;
    for (unsigned i = 0; i < count; i++)
        squares +=
            pow(progress_of(&intervals->brief[i], inner) - brief_pace * intervals->brief[i].ns, 2);
    /* In a long interval the loop may have begun again unseen, which shows as too little progress.
     */
    for (const Advance *a = intervals->lengthy; a < intervals->lengthy + intervals->lengthy_count;
         a++) {
        if (fabs(log(fmax(progress_of(a, inner), 1e-9) / (brief_pace * a->ns))) >
            widest_pace_change)
            continue;
        progress += progress_of(a, inner);
        ns += a->ns;
    }
    const double pace = progress / ns;
    const double scatter = sqrt(squares / (count - 1 - uses_inner));
    const double rounding =
        uses_inner ? hypot(fabs(burst->inner) * scatter / inner.spread, rounding_error / count)
                   : rounding_error;
    const double error =
        sqrt(pow(rounding, 2) + pow(scatter, 2) * (1.0 / count + uneven_work)) / pace;
    /* The inner loop only refines the outer one's count. If it says more, it has been misread. */
    const bool is_refinement =
        !uses_inner || (burst->outer > 0 && fabs(inner.share * burst->inner) <= 1);
    return is_refinement && error <= worst_relative_error * burst->ns
               ? (NativeTime){fmax(progress_of(burst, inner), 0) / pace, error}
               : (NativeTime){0};
}

static NativeTime better_of(NativeTime a, NativeTime b) {
    return b.error_ns > 0 && (a.error_ns == 0 || b.error_ns < a.error_ns) ? b : a;
}

static void add_interval(Intervals *intervals, const Advance *advance, const Advance *burst) {
    if (advance->ns <= LONGEST_BRIEF_IN_BURSTS * burst->ns)
        intervals->brief[intervals->brief_count++] = *advance;
    else
        intervals->lengthy[intervals->lengthy_count++] = *advance;
}

static NativeTime by_loop(const Position *positions, const bool *is_alike, unsigned count,
                          const Advance *burst, uint64_t outer, uint64_t inner) {
    Intervals all = {0};
    Intervals with_inner = {0};
    for (unsigned i = 1; i < count; i++) {
        Advance advance;
        if (positions[i].in_copy || !is_alike[i - 1] || !is_alike[i] ||
            !find_advance(&positions[i - 1], &positions[i], outer, inner, &advance))
            continue;
        add_interval(&all, &advance, burst);
        if (advance.has_inner) add_interval(&with_inner, &advance, burst);
    }
    return better_of(fit(&all, burst, false),
                     burst->has_inner ? fit(&with_inner, burst, true) : (NativeTime){0});
}

NativeTime native_time_of(const Position *positions, unsigned count, unsigned first, unsigned last,
                          CountedIterations *counted, const void *context) {
    const Position *start = &positions[first];
    /* One loop may call different code at different times, and then has no one pace. */
    bool is_alike[MAX_INTERVALS];
    count = MIN(count, MAX_INTERVALS);
    for (unsigned i = 0; i < count; i++)
        is_alike[i] = !positions[i].innermost || counted(positions[i].innermost, context) >= 0;
    NativeTime best = {0};
    for (unsigned i = 0; i < start->count; i++) {
        const uint64_t outer = start->levels[i].identity;
        const uint64_t inner = i + 1 < start->count ? start->levels[i + 1].identity : 0;
        Advance burst;
        if (!find_advance(start, &positions[last], outer, inner, &burst)) continue;
        /* A loop that ended and began again in between has run more than its variable shows. */
        const double iterations = fmax((double)counted(start->levels[i].loop, context), 0);
        if (fabs(iterations - burst.outer) <= 1 + 0.01 * iterations)
            best = better_of(best, by_loop(positions, is_alike, count, &burst, outer, inner));
    }
    return best;
}
