#include "invented.h"
#include "model/tables/operations.h"
#include "model/tables/regions.h"

#include "unit.h"

#include <math.h>

#define FLUSH_S 0.5

enum { LEVELS = 3, FLUSHES = 8, RUNS = 200, WINDOWS = 12 };

/* Operation N + 1 is called inside operation N. */
static Profile *nested_operations(void) {
    static const char *const names[LEVELS] = {"dgesv", "dgetrf", "dgemm"};
    Profile *profile = profile_new();
    invent_samples(profile, "main", 1, STATE_USER);
    for (uint32_t i = 0; i < LEVELS; i++)
        profile_operation(profile, (ProfileOperation){.parent = i,
                                                      .caller = NO_LOCATION,
                                                      .name = names[i],
                                                      .precision = "d",
                                                      .options = ""});
    return profile;
}

static void add_single(Profile *profile, double start_s, double end_s) {
    const Calls call = {.operation = 1,
                        .flags = CALLS_EXACTLY_PLACED,
                        .start_s = start_s,
                        .end_s = end_s,
                        .seconds = end_s - start_s,
                        .count = 1};
    g_array_append_val(profile->calls, call);
}

static void add_total(Profile *profile, unsigned level, unsigned flush, double seconds) {
    const Calls calls = {.operation = level + 1,
                         .start_s = FLUSH_S * flush,
                         .end_s = FLUSH_S * (flush + 1),
                         .seconds = seconds,
                         .count = 1};
    if (seconds > 0) g_array_append_val(profile->calls, calls);
}

static void seconds_between(Profile *profile, double start_s, double end_s,
                            double seconds[LEVELS]) {
    const Query query = {.start_s = start_s, .end_s = end_s};
    g_autoptr(Selection) selection = select_all(profile, &query);
    g_autoptr(GPtrArray) top = op_rows_build(selection, BY_ROUTINE);
    const GPtrArray *rows = top;
    for (unsigned i = 0; i < LEVELS; i++) {
        const OpRow *row = rows->len ? rows->pdata[0] : NULL;
        seconds[i] = row ? row->totals.seconds : 0;
        if (row) rows = row->inner;
    }
}

TEST(inner_calls_lie_where_the_outer_ones_do) {
    g_autoptr(Profile) profile = nested_operations();
    add_single(profile, 0, 0.1);
    add_single(profile, 0.4, 0.5);
    add_total(profile, 1, 0, 0.16);
    add_total(profile, 2, 0, 0.08);
    double seconds[LEVELS];
    seconds_between(profile, 0.09, 0.4, seconds);
    assert_float_equal(seconds[0], 0.01, 1e-7);
    assert_float_equal(seconds[1], 0.008, 1e-7);
    assert_float_equal(seconds[2], 0.004, 1e-7);
    seconds_between(profile, 0.2, 0.3, seconds);
    assert_true(seconds[0] + seconds[1] + seconds[2] == 0);
}

/* Calls of random lengths fill most of the time, and each is recorded in the flush after its end.
 */
// NOLINTNEXTLINE(misc-no-recursion): LEVELS deep
static void call_randomly(Profile *profile, GRand *random, unsigned level, double now_s,
                          double end_s, double totals[LEVELS][FLUSHES]) {
    const double scale_s = (end_s - now_s) * pow(10, g_rand_double_range(random, -1.2, 0));
    while (level < LEVELS) {
        const double start_s = now_s + scale_s * pow(g_rand_double(random), 4);
        now_s = start_s + scale_s * g_rand_double(random);
        if (now_s >= end_s) return;
        if (level == 0)
            add_single(profile, start_s, now_s);
        else
            totals[level][(unsigned)(now_s / FLUSH_S)] += now_s - start_s;
        call_randomly(profile, random, level + 1, start_s, now_s, totals);
    }
}

TEST(windows_keep_calls_inside_their_callers_and_lose_none) {
    for (unsigned seed = 0; seed < RUNS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(Profile) profile = nested_operations();
        double totals[LEVELS][FLUSHES] = {0};
        double missing_s[LEVELS];
        call_randomly(profile, random, 0, 0, FLUSHES * FLUSH_S, totals);
        for (unsigned flush = 0; flush < FLUSHES; flush++)
            for (unsigned level = 1; level < LEVELS; level++)
                add_total(profile, level, flush, totals[level][flush]);
        seconds_between(profile, 0, G_MAXDOUBLE, missing_s);
        double start_s = 0;
        for (unsigned i = 0; i < WINDOWS; i++) {
            const double end_s =
                i + 1 < WINDOWS ? start_s + g_rand_double_range(random, 0.01, 0.7) : 100;
            double seconds[LEVELS];
            seconds_between(profile, start_s, end_s, seconds);
            for (unsigned level = 0; level < LEVELS; level++) {
                assert_true(level == 0 || seconds[level] <= seconds[level - 1] + 1e-9);
                missing_s[level] -= seconds[level];
            }
            start_s = end_s;
        }
        for (unsigned level = 0; level < LEVELS; level++)
            assert_true(fabs(missing_s[level]) < 1e-9);
    }
}

static void add_period(Profile *profile, uint32_t region, double start_s, double end_s,
                       double seconds) {
    const RegionPeriod period = {region, 0, start_s, end_s,
                                 .totals = {.calls = 1, .seconds = seconds}};
    g_array_append_val(process_regions(AT(profile->processes, ProfileProcess, 0))->periods, period);
}

/* The outer call ran from 0 to 0.7 s, and was recorded at 1 s. */
TEST(without_a_trace_a_region_is_placed_by_those_inside_it) {
    g_autoptr(Profile) profile = nested_operations();
    const uint32_t outer =
        profile_region(profile, (ProfileRegion){0, "", "outer", .kind = REGION_TIMED});
    const uint32_t inner =
        profile_region(profile, (ProfileRegion){outer, "", "inner", .kind = REGION_TIMED});
    add_period(profile, inner, 0, 0.5, 0.5);
    add_period(profile, outer, 0.3, 1, 0.7);
    add_period(profile, inner, 0.5, 1, 0.13);
    static const struct {
        double start_s, end_s, outer_s, inner_s;
    } windows[] = {
        {0, 0.3, 0.3, 0.3}, {0.3, 0.5, 0.22, 0.2}, {0.5, 2, 0.18, 0.13}, {0, 2, 0.7, 0.63}};
    for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
        const Query query = {.start_s = windows[i].start_s, .end_s = windows[i].end_s};
        g_autoptr(Selection) selection = select_all(profile, &query);
        g_autoptr(GArray) rows = region_rows_build(selection);
        assert_int_equal(rows->len, 2);
        assert_float_equal(AT(rows, RegionRow, 0)->totals.seconds, windows[i].outer_s, 1e-6);
        assert_float_equal(AT(rows, RegionRow, 1)->totals.seconds, windows[i].inner_s, 1e-6);
    }
}

RUN_TESTS(CASE(without_a_trace_a_region_is_placed_by_those_inside_it),
          CASE(inner_calls_lie_where_the_outer_ones_do),
          CASE(windows_keep_calls_inside_their_callers_and_lose_none))
