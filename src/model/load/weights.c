#include "model/load/weights.h"

#include <math.h>

#define LONGEST_TICK_S 0.01

enum {
    WINDOW_DRAWS = 32,
    /* Chance cannot explain a clock time beyond 3 times the nominal, plus 16 periods. Samples went
       missing. */
    MAX_CLOCK_RATIO = 3,
    SLACK_PERIODS = 16,
    /* So little time in a state can easily go unsampled, and is within the noise of any row. */
    NEGLIGIBLE_PERIODS = 4,
    LEAST_POOLED_THREADS = 8,
};

typedef struct {
    unsigned first, end;
    uint64_t draws;
    double nominal_s, certain_s, clock_s, delay_s;
} Window;

static bool has_own_clock(const RawSample *raw) {
    return raw->sample.flags & SAMPLE_QUEUED || raw->sample.is_clocked;
}

static bool is_shared_in(const RawSample *raw, ThreadState state) {
    return raw->sample.state == state && !has_own_clock(raw);
}

/* Certain time is assigned first, so that unseen short waits cannot inflate the long ones. */
static void share_out(GArray *raws, ThreadState state, const Window *window, double period_s,
                      StateTimes *unsampled) {
    const double certain = MIN(window->certain_s, window->clock_s);
    const double rest = window->clock_s - certain;
    const bool lacks_samples =
        rest > MAX_CLOCK_RATIO * window->nominal_s + SLACK_PERIODS * period_s;
    const double seen = window->nominal_s <= 0 ? 0 : lacks_samples ? window->nominal_s / rest : 1;
    unsampled->clock_s[state] += (1 - seen) * rest;
    unsampled->delay_s[state] += (1 - seen) * window->delay_s;
    for (unsigned i = window->first; i < window->end; i++) {
        RawSample *raw = AT(raws, RawSample, i);
        if (!is_shared_in(raw, state)) continue;
        unsampled->delay_s[state] += (1 - seen) * raw->own_delay_s;
        const double share = seen > 0 ? seen * raw->nominal_s / window->nominal_s : 0;
        raw->sample.certain_s = certain > 0 ? certain * raw->certain_s / window->certain_s : 0;
        const double own = share * rest + raw->sample.certain_s;
        raw->sample.wall_s = own + share * window->delay_s + seen * raw->own_delay_s;
        raw->sample.cpu_s = state == STATE_BLOCKED ? 0 : own;
    }
}

static bool is_draw(const RawSample *raw) {
    return raw->nominal_s > 0;
}

static void weigh_state(GArray *raws, ThreadState state, uint64_t draws_left,
                        const StateTimes *leftover, double period_s, StateTimes *unsampled) {
    Window window = {0};
    while (window.end < raws->len) {
        const RawSample *raw = AT(raws, RawSample, window.end++);
        if (!is_shared_in(raw, state)) continue;
        window.draws += is_draw(raw);
        window.nominal_s += raw->nominal_s;
        window.certain_s += raw->certain_s;
        window.clock_s += raw->clock_s;
        window.delay_s += raw->delay_s;
        draws_left -= is_draw(raw);
        if (window.draws < WINDOW_DRAWS || draws_left < WINDOW_DRAWS) continue;
        share_out(raws, state, &window, period_s, unsampled);
        window = (Window){.first = window.end, .end = window.end};
    }
    window.clock_s += leftover->clock_s[state];
    window.delay_s += leftover->delay_s[state];
    share_out(raws, state, &window, period_s, unsampled);
}

static void absorb_negligible(StateTimes *leftover, const uint64_t draws[STATE_COUNT],
                              double period_s) {
    const ThreadState sampled = draws[STATE_USER] ? STATE_USER : STATE_KERNEL;
    for (ThreadState state = 0; draws[sampled] && state < STATE_COUNT; state++) {
        if (draws[state] || leftover->clock_s[state] > NEGLIGIBLE_PERIODS * period_s) continue;
        (state == STATE_BLOCKED ? leftover->delay_s : leftover->clock_s)[sampled] +=
            leftover->clock_s[state];
        leftover->delay_s[sampled] += leftover->delay_s[state];
        leftover->clock_s[state] = leftover->delay_s[state] = 0;
    }
}

StateTimes weigh_samples(GArray *raw_samples, StateTimes leftover, double period_s) {
    uint64_t draws[STATE_COUNT] = {0};
    for (unsigned i = 0; i < raw_samples->len; i++) {
        RawSample *raw = AT(raw_samples, RawSample, i);
        if (has_own_clock(raw)) {
            raw->sample.wall_s = raw->clock_s + raw->own_delay_s;
            raw->sample.cpu_s = raw->sample.state == STATE_BLOCKED ? 0 : raw->clock_s;
            raw->sample.certain_s = MIN(raw->certain_s, raw->clock_s);
        } else {
            draws[raw->sample.state] += is_draw(raw);
        }
    }
    absorb_negligible(&leftover, draws, period_s);
    StateTimes unsampled = {0};
    for (ThreadState state = 0; state < STATE_COUNT; state++)
        weigh_state(raw_samples, state, draws[state], &leftover, period_s, &unsampled);
    return unsampled;
}

/* Time of the running states, or of the blocked one, in one thread or in many. */
typedef struct {
    double clock_s, delay_s, nominal_s, certain_s;
} TimeSums;

static bool is_in_part(unsigned state, bool blocked) {
    return (state == STATE_BLOCKED) == blocked;
}

static bool is_pooled(const RawSample *raw, bool blocked) {
    return is_in_part(raw->sample.state, blocked) && is_shared_in(raw, raw->sample.state);
}

static void add_sums(TimeSums *sums, const ThreadSamples *thread, bool blocked) {
    for (unsigned i = 0; i < thread->raw_samples->len; i++) {
        const RawSample *raw = AT(thread->raw_samples, RawSample, i);
        if (!is_pooled(raw, blocked)) continue;
        *sums = (TimeSums){sums->clock_s + raw->clock_s, sums->delay_s + raw->delay_s,
                           sums->nominal_s + raw->nominal_s, sums->certain_s + raw->certain_s};
    }
    for (unsigned state = 0; state < STATE_COUNT; state++) {
        if (!is_in_part(state, blocked)) continue;
        sums->clock_s += thread->leftover.clock_s[state];
        sums->delay_s += thread->leftover.delay_s[state];
    }
}

/* Moves the pool's time to its samples, unless there are so few that some must be missing. */
static void pool(const GPtrArray *brief, bool blocked, double period_s) {
    TimeSums all = {0};
    for (unsigned i = 0; i < brief->len; i++) add_sums(&all, brief->pdata[i], blocked);
    const double rest_s = all.clock_s - all.certain_s;
    if (brief->len < LEAST_POOLED_THREADS || all.nominal_s <= 0 || rest_s <= 0 ||
        rest_s > MAX_CLOCK_RATIO * all.nominal_s + SLACK_PERIODS * period_s)
        return;
    for (unsigned i = 0; i < brief->len; i++) {
        ThreadSamples *thread = brief->pdata[i];
        for (unsigned j = 0; j < thread->raw_samples->len; j++) {
            RawSample *raw = AT(thread->raw_samples, RawSample, j);
            if (!is_pooled(raw, blocked)) continue;
            const double share = raw->nominal_s / all.nominal_s;
            raw->nominal_s = share * rest_s;
            raw->clock_s = raw->nominal_s + raw->certain_s;
            raw->sample.queued_s += share * all.delay_s - raw->delay_s;
            raw->delay_s = share * all.delay_s;
        }
        for (unsigned state = 0; state < STATE_COUNT; state++)
            if (is_in_part(state, blocked))
                thread->leftover.clock_s[state] = thread->leftover.delay_s[state] = 0;
    }
}

/* By the clocks alone: to choose by samples would bias the pool. */
static bool is_brief(const ThreadSamples *thread, bool blocked, double period_s) {
    TimeSums own = {0};
    add_sums(&own, thread, false);
    if (blocked) add_sums(&own, thread, true);
    return own.clock_s <= NEGLIGIBLE_PERIODS * period_s;
}

/* Brief threads are sampled on the scheduler's tick, however high the rate. No sample that was
   taken on it stands for less than one. */
static double period_on_tick(const GPtrArray *threads, double period_s) {
    double tick_s = INFINITY;
    for (unsigned i = 0; i < threads->len; i++) {
        const GArray *raws = ((const ThreadSamples *)threads->pdata[i])->raw_samples;
        for (unsigned j = 0; j < raws->len; j++) {
            const RawSample *raw = AT(raws, RawSample, j);
            if (raw->sample.state == STATE_USER && !(raw->sample.flags & SAMPLE_BY_PERF))
                tick_s = MIN(tick_s, raw->nominal_s);
        }
    }
    return tick_s <= LONGEST_TICK_S ? MAX(tick_s, period_s) : period_s;
}

void pool_brief_threads(const GPtrArray *threads, double period_s) {
    const double running_period_s = period_on_tick(threads, period_s);
    g_autoptr(GPtrArray) ran_briefly = g_ptr_array_new();
    g_autoptr(GPtrArray) lived_briefly = g_ptr_array_new();
    for (unsigned i = 0; i < threads->len; i++) {
        gpointer thread = threads->pdata[i];
        if (is_brief(thread, false, running_period_s)) g_ptr_array_add(ran_briefly, thread);
        if (is_brief(thread, true, period_s)) g_ptr_array_add(lived_briefly, thread);
    }
    pool(ran_briefly, false, running_period_s);
    pool(lived_briefly, true, period_s);
}
