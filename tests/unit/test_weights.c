#include "model/load/gaps.h"
#include "model/load/weights.h"

#include "unit.h"

static const double period = 0.004;

static void add(GArray *raws, ThreadState state, double nominal, double clock, double delay,
                double certain) {
    const RawSample raw = {
        {.state = (uint8_t)state, .draws = 1}, nominal, clock, delay, certain, false, 0, 0};
    g_array_append_val(raws, raw);
}

static const Sample *sample(const GArray *raws, unsigned index) {
    return &AT(raws, RawSample, index)->sample;
}

TEST(a_sample_does_not_inherit_the_time_before_it) {
    g_autoptr(GArray) raws = ARRAY_OF(RawSample);
    add(raws, STATE_BLOCKED, period, 0.001, 0, 0);
    add(raws, STATE_BLOCKED, period, 0.009, 0, 0);
    weigh_samples(raws, (StateTimes){0}, period);
    assert_exact(sample(raws, 0)->wall_s, 0.005);
    assert_exact(sample(raws, 1)->wall_s, 0.005);
    assert_exact(sample(raws, 1)->cpu_s, 0);
}

TEST(delay_is_elapsed_time_and_not_cpu_time) {
    g_autoptr(GArray) raws = ARRAY_OF(RawSample);
    add(raws, STATE_USER, period, period, 0.006, 0);
    weigh_samples(raws, (StateTimes){0}, period);
    assert_exact(sample(raws, 0)->wall_s, 0.010);
    assert_exact(sample(raws, 0)->cpu_s, period);
}

TEST(delay_stays_in_its_own_part_of_the_run) {
    g_autoptr(GArray) raws = ARRAY_OF(RawSample);
    for (int i = 0; i < 128; i++) add(raws, STATE_USER, period, period, i < 64 ? period : 0, 0);
    weigh_samples(raws, (StateTimes){0}, period);
    assert_exact(sample(raws, 63)->wall_s, 2 * period);
    assert_exact(sample(raws, 64)->wall_s, period);
}

TEST(a_delay_that_a_sample_owns_stays_with_it) {
    g_autoptr(GArray) raws = ARRAY_OF(RawSample);
    for (int i = 0; i < 8; i++) add(raws, STATE_USER, period, period, 0, 0);
    AT(raws, RawSample, 3)->own_delay_s = 0.1;
    weigh_samples(raws, (StateTimes){0}, period);
    assert_exact(sample(raws, 2)->wall_s, period);
    assert_exact(sample(raws, 3)->wall_s, period + 0.1);
}

TEST(time_queued_is_not_shared_with_waits) {
    g_autoptr(GArray) raws = ARRAY_OF(RawSample);
    add(raws, STATE_BLOCKED, period, 0.001, 0, 0);
    add(raws, STATE_BLOCKED, period, 0.009, 0, 0);
    AT(raws, RawSample, 1)->sample.flags = SAMPLE_QUEUED;
    weigh_samples(raws, (StateTimes){0}, period);
    assert_exact(sample(raws, 0)->wall_s, 0.001);
    assert_exact(sample(raws, 1)->wall_s, 0.009);
}

TEST(unseen_short_waits_do_not_inflate_a_long_one) {
    g_autoptr(GArray) raws = ARRAY_OF(RawSample);
    add(raws, STATE_BLOCKED, period, 1 + period, 0, 1);
    const StateTimes unsampled =
        weigh_samples(raws, (StateTimes){.clock_s[STATE_BLOCKED] = 0.5}, period);
    assert_exact(sample(raws, 0)->wall_s, 1 + period);
    assert_exact(unsampled.clock_s[STATE_BLOCKED], 0.5);
}

TEST(a_thread_without_samples_keeps_its_time) {
    g_autoptr(GArray) raws = ARRAY_OF(RawSample);
    const StateTimes unsampled =
        weigh_samples(raws, (StateTimes){{0.001, 0, 0.002}, {0.003}}, period);
    assert_exact(unsampled.clock_s[STATE_USER] + unsampled.clock_s[STATE_BLOCKED] +
                     unsampled.delay_s[STATE_USER],
                 0.006);
}

TEST(no_time_is_made_or_lost) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int thread = 0; thread < 300; thread++) {
        g_autoptr(GArray) raws = ARRAY_OF(RawSample);
        StateTimes leftover = {0};
        double wall = 0;
        for (int i = 0; i < STATE_COUNT; i++)
            wall += leftover.clock_s[i] = g_rand_double(random) / 20;
        for (int i = g_rand_int_range(random, 0, thread + 1); i > 0; i--) {
            const ThreadState kind = (ThreadState)g_rand_int_range(random, 0, STATE_COUNT);
            const double clock = pow(g_rand_double(random), 8);
            const double other = g_rand_double(random) / 100;
            add(raws, kind, period, clock, kind == STATE_BLOCKED ? 0 : other,
                kind == STATE_BLOCKED ? other : 0);
            wall += clock + (kind == STATE_BLOCKED ? 0 : other);
        }
        const StateTimes unsampled = weigh_samples(raws, leftover, period);
        for (int i = 0; i < STATE_COUNT; i++) wall -= unsampled.clock_s[i] + unsampled.delay_s[i];
        for (unsigned i = 0; i < raws->len; i++) wall -= sample(raws, i)->wall_s;
        assert_exact(wall, 0);
    }
}

/* Each of `count` threads runs for `cpu_s`, and the first two have a sample. Returns the time that
   is left unsampled. */
static double weigh_pool_at(double period_s, unsigned count, double cpu_s, double seconds[2]) {
    g_autofree ThreadSamples *threads = g_new0(ThreadSamples, count);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++) {
        threads[i] = (ThreadSamples){ARRAY_OF(RawSample), {.clock_s[STATE_USER] = cpu_s}};
        if (i < 2) add(threads[i].raw_samples, i ? STATE_KERNEL : STATE_USER, period, 0, 0, 0);
        g_ptr_array_add(all, &threads[i]);
    }
    pool_brief_threads(all, period_s);
    double unsampled_s = 0;
    for (unsigned i = 0; i < count; i++) {
        g_autoptr(GArray) raws = threads[i].raw_samples;
        unsampled_s += weigh_samples(raws, threads[i].leftover, period_s).clock_s[STATE_USER];
        if (i < 2) seconds[i] = sample(raws, 0)->cpu_s;
    }
    return unsampled_s;
}

static double weigh_pool(unsigned count, double cpu_s, double seconds[2]) {
    return weigh_pool_at(period, count, cpu_s, seconds);
}

TEST(threads_are_brief_by_the_tick_however_high_the_rate) {
    double seconds[2] = {0};
    assert_exact(weigh_pool_at(period / 8, 10, 0.003, seconds), 0);
    assert_exact(seconds[0], 0.015);
}

TEST(brief_threads_share_their_samples) {
    double seconds[2] = {0};
    assert_exact(weigh_pool(10, 0.001, seconds), 0);
    assert_exact(seconds[0], 0.005);
    assert_exact(seconds[1], 0.005);
}

TEST(threads_that_are_few_long_or_starved_do_not) {
    double seconds[2] = {0};
    assert_exact(weigh_pool(5, 0.001, seconds), 0.003);
    assert_exact(weigh_pool(10, 5 * period, seconds), 9 * 5 * period);
    assert_exact(weigh_pool(1000, 0.001, seconds), 0.998);
}

/* A thread that lives from 1 s to 3 s. Its samples leave out 1.2 s to 1.5 s, and the last 0.1 s. */
TEST(unsampled_time_is_dated_where_samples_leave_a_gap) {
    g_autoptr(GArray) raws = ARRAY_OF(RawSample);
    for (int tenths = 11; tenths <= 29; tenths++) {
        const RawSample raw = {.sample = {.time_s = tenths / 10.0, .wall_s = 0.1}};
        if (tenths <= 12 || tenths > 15) g_array_append_val(raws, raw);
    }
    g_autoptr(GArray) gaps = find_gaps(raws, (TimeSpan){1, 3}, 0.4, period);
    assert_int_equal(gaps->len, 2);
    assert_int_equal(AT(gaps, Gap, 0)->before, 2);
    assert_exact(AT(gaps, Gap, 0)->end_s, 1.5);
    assert_exact(AT(gaps, Gap, 0)->share, 0.75);
    assert_exact(AT(gaps, Gap, 1)->end_s, 3);
    assert_exact(AT(gaps, Gap, 1)->share, 0.25);
}

RUN_TESTS(CASE(threads_are_brief_by_the_tick_however_high_the_rate),
          CASE(a_delay_that_a_sample_owns_stays_with_it),
          CASE(time_queued_is_not_shared_with_waits), CASE(brief_threads_share_their_samples),
          CASE(threads_that_are_few_long_or_starved_do_not),
          CASE(a_sample_does_not_inherit_the_time_before_it),
          CASE(delay_is_elapsed_time_and_not_cpu_time),
          CASE(delay_stays_in_its_own_part_of_the_run),
          CASE(unseen_short_waits_do_not_inflate_a_long_one),
          CASE(a_thread_without_samples_keeps_its_time), CASE(no_time_is_made_or_lost),
          CASE(unsampled_time_is_dated_where_samples_leave_a_gap))
