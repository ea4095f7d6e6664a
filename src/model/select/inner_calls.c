/* An operation's calls on one thread make a clock, which runs only while they do. The calls inside
   them are laid out on that clock, and so make clocks of their own for the next level. */
#include "model/select/inner_calls.h"

#include <math.h>

/* The records of one flush end at the same time, but for the rounding of two fields. */
#define SAME_FLUSH_S 3e-6

/* A clock's reading rises by `seconds` while that of the clock around it goes `from` to `to`. */
typedef struct {
    double from, to, seconds;
    double before; /* the seconds of the steps before it */
} Step;

typedef struct Clock Clock;
struct Clock {
    const Clock *outer;       /* NULL if that is the wall clock */
    GArray *totals, *singles; /* Steps; each list is in order */
    GArray *inner;            /* indices of the Calls directly inside, in order */
    uint32_t depth;
};

/* The inner calls that one flush recorded, and where they lie on the clock around them. */
typedef struct {
    unsigned first, end; /* in Clock.inner */
    double start_s, end_s;
    Step step;
} Batch;

typedef struct {
    const Profile *profile;
    const Query *query;
    GHashTable *lanes;    /* thread and region -> id */
    GHashTable *clock_of; /* lane and operation -> Clock */
    GPtrArray *clocks;
    double *parts;
} Builder;

static void clock_free(void *pointer) {
    Clock *clock = pointer;
    g_array_unref(clock->totals);
    g_array_unref(clock->singles);
    g_array_unref(clock->inner);
    g_free(clock);
}

static Clock *clock_for(Builder *builder, const Calls *calls, uint32_t operation) {
    uint64_t lane = 0;
    assign_id(builder->lanes, pair_key(calls->thread, calls->region), &lane);
    gpointer key = pair_key((uint32_t)lane, operation);
    Clock *clock = g_hash_table_lookup(builder->clock_of, key);
    if (clock) return clock;
    clock = g_new(Clock, 1);
    *clock = (Clock){NULL, ARRAY_OF(Step), ARRAY_OF(Step), ARRAY_OF(uint32_t),
                     AT(builder->profile->operations, ProfileOperation, operation)->depth};
    g_hash_table_insert(builder->clock_of, key, clock);
    g_ptr_array_add(builder->clocks, clock);
    return clock;
}

static double part_below(const Step *step, double reading) {
    return reading >= step->to     ? 1
           : reading <= step->from ? 0
                                   : (reading - step->from) / (step->to - step->from);
}

static double seconds_below(const GArray *steps, double reading) {
    unsigned low = 0;
    for (unsigned high = steps->len; low < high;) {
        const unsigned middle = low + (high - low) / 2;
        if (AT(steps, Step, middle)->from < reading)
            low = middle + 1;
        else
            high = middle;
    }
    const Step *step = low ? AT(steps, Step, low - 1) : NULL;
    return step ? step->before + step->seconds * part_below(step, reading) : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CALL_DEPTH deep
static double clock_at(const Clock *clock, double time_s) {
    const double reading = clock->outer ? clock_at(clock->outer, time_s) : time_s;
    return seconds_below(clock->totals, reading) + seconds_below(clock->singles, reading);
}

/* Several counters may stand for one operation, and then have steps that overlap. */
static void add_step(GArray *steps, Step step) {
    Step *last = steps->len ? AT(steps, Step, steps->len - 1) : NULL;
    if (last && (step.from + step.to) / 2 < last->to) {
        last->seconds += step.seconds;
        return;
    }
    step.before = last ? last->before + last->seconds : 0;
    g_array_append_val(steps, step);
}

static const Calls *inner_at(const Builder *builder, const Clock *clock, unsigned index) {
    return AT(builder->profile->calls, Calls, *AT(clock->inner, uint32_t, index));
}

static GArray *batches_of(const Builder *builder, const Clock *clock) {
    GArray *batches = ARRAY_OF(Batch);
    Batch *batch = NULL;
    for (unsigned i = 0; i < clock->inner->len; i++) {
        const Calls *calls = inner_at(builder, clock, i);
        if (!batch || fabs(calls->end_s - batch->end_s) > SAME_FLUSH_S) {
            g_array_append_vals(
                batches,
                &(Batch){.first = i, .end = i, .start_s = calls->start_s, .end_s = calls->end_s},
                1);
            batch = AT(batches, Batch, batches->len - 1);
        }
        batch->end++;
        batch->start_s = fmin(batch->start_s, calls->start_s);
        batch->step.seconds += calls->seconds;
    }
    return batches;
}

/* A call is recorded in the period in which it ends. So a batch with more seconds than its period
   has room for began earlier, and those before it ended sooner. Batches of an outer call that never
   returned get no room. */
static void lay_out(GArray *batches, const Clock *clock) {
    const double whole = clock_at(clock, INFINITY);
    double next = whole;
    for (unsigned i = batches->len; i-- > 0;) {
        Batch *batch = AT(batches, Batch, i);
        Step *step = &batch->step;
        step->from = clock_at(clock, batch->start_s);
        step->to = fmin(clock_at(clock, batch->end_s), next);
        if (step->from < whole) next = step->from = fmin(step->from, step->to - step->seconds);
    }
    double reached = 0;
    for (unsigned i = 0; i < batches->len; i++) {
        Step *step = &AT(batches, Batch, i)->step;
        step->from = fmax(step->from, reached);
        reached = step->to = fmin(fmax(step->to, step->from + step->seconds), whole);
    }
}

static void place_inner(Builder *builder, const Clock *clock) {
    g_autoptr(GArray) batches = batches_of(builder, clock);
    lay_out(batches, clock);
    const double start = clock_at(clock, builder->query->start_s);
    const double end = clock_at(clock, builder->query->end_s);
    for (unsigned b = 0; b < batches->len; b++) {
        const Batch *batch = AT(batches, Batch, b);
        const Step *step = &batch->step;
        const Sample period = {.time_s = batch->end_s, .wall_s = batch->end_s - batch->start_s};
        const bool has_room = step->to > step->from;
        for (unsigned i = batch->first; i < batch->end; i++) {
            const Calls *calls = inner_at(builder, clock, i);
            builder->parts[*AT(clock->inner, uint32_t, i)] =
                has_room ? part_below(step, end) - part_below(step, start)
                         : query_overlap(builder->query, &period);
            Clock *own = clock_for(builder, calls, calls->operation);
            own->outer = clock;
            if (has_room) add_step(own->totals, (Step){step->from, step->to, calls->seconds, 0});
        }
    }
}

double *inner_calls_in_window(const Profile *profile, const Query *query) {
    g_autoptr(GHashTable) lanes = number_table_new(NULL);
    g_autoptr(GHashTable) clock_of = number_table_new(NULL);
    g_autoptr(GPtrArray) clocks = g_ptr_array_new_with_free_func(clock_free);
    Builder builder = {profile,  query,  lanes,
                       clock_of, clocks, g_new0(double, profile->calls->len + 1)};
    for (uint32_t i = 0; i < profile->calls->len; i++) {
        const Calls *calls = AT(profile->calls, Calls, i);
        const uint32_t parent = AT(profile->operations, ProfileOperation, calls->operation)->parent;
        Clock *clock = clock_for(&builder, calls, parent ? parent : calls->operation);
        if (parent)
            g_array_append_val(clock->inner, i);
        else
            add_step(calls->flags & CALLS_EXACTLY_PLACED ? clock->singles : clock->totals,
                     (Step){calls->start_s, calls->end_s, calls->seconds, 0});
    }
    for (uint32_t depth = 0; depth < MAX_CALL_DEPTH; depth++)
        for (unsigned i = 0; i < clocks->len; i++) {
            const Clock *clock = clocks->pdata[i];
            if (clock->depth == depth && clock->inner->len) place_inner(&builder, clock);
        }
    return builder.parts;
}
