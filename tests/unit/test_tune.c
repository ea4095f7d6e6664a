/* The search, on invented costs and an invented clock. */
#include "tune/forest.h"
#include "tune/report/tune.h"

#include "invented_costs.h"
#include "unit.h"

typedef struct {
    InventedCosts costs;
    RunEnd (*fate)(int64_t value, unsigned earlier_runs); /* or NULL */
    GArray *order;
    TunePlan plan;
    Tuning tuning;
} Trial;

static void trial_free(Trial *trial) {
    tuning_clear(&trial->tuning);
    parameter_clear(&trial->plan.parameter);
    g_rand_free(trial->costs.random);
    g_array_unref(trial->order);
    g_free(trial);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

static Run fated_run(Subject *subject, int64_t value, double limit_s) {
    Trial *trial = (Trial *)subject;
    const RunEnd end = trial->fate ? trial->fate(value, trial->order->len) : RUN_TIMED;
    g_array_append_val(trial->order, value);
    if (end == RUN_TIMED) return invented_run(subject, value, limit_s);
    if (end == RUN_OVER_LIMIT) trial->costs.clock_s += limit_s;
    return (Run){end, .failure = end == RUN_FAILED ? g_strdup("crashed") : NULL};
}

static Trial *trial_new(double (*cost_s)(int64_t), double noise, double budget_s, uint32_t seed) {
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){
        .costs = invented_costs(cost_s, noise, seed),
        .order = ARRAY_OF(int64_t),
        .plan = {.baseline = NO_CANDIDATE, .budget_s = budget_s, .tolerance = 0.02, .seed = ~seed}};
    trial->costs.subject.run = fated_run;
    parameter_parse("n=0:15", &trial->plan.parameter, NULL);
    return trial;
}

static const Tuning *finish(Trial *trial) {
    assert_true(tune(&trial->plan, &trial->costs.subject, &trial->tuning, NULL));
    assert_true(trial->costs.clock_s <= trial->plan.budget_s * (1 + 1e-12));
    return &trial->tuning;
}

/* 5 is best, and 6 is within 1% of it. */
static double valley(int64_t value) {
    return value == 6 ? 1.01 : 1 + 0.2 * fabs((double)value - 5);
}

static double flat(int64_t value G_GNUC_UNUSED) {
    return 1;
}

static void expect_sentence(GPtrArray *sentences, unsigned index, const char *start) {
    assert_true(index < sentences->len);
    if (!g_str_has_prefix(sentences->pdata[index], start))
        fail_msg("%s", (char *)sentences->pdata[index]);
    g_ptr_array_unref(sentences);
}

TEST(without_noise_every_figure_is_exact) {
    g_autoptr(Trial) trial = trial_new(valley, 0, 1000, 1);
    const Tuning *tuning = finish(trial);
    assert_int_equal(tuning->stop, STOP_SETTLED);
    assert_in_range(tuning->runs, 2 * 16, 5 * 16);
    for (int i = 0; i < 16; i++) {
        assert_exact(tuning->candidates[i].seconds, valley(i));
        assert_int_equal(tuning->candidates[i].status, i == 5   ? CANDIDATE_BEST
                                                       : i == 6 ? CANDIDATE_TIED
                                                                : CANDIDATE_SLOWER);
    }
    expect_sentence(tuning_advice(tuning), 0, "Use n=5.");
    expect_sentence(tuning_advice(tuning), 1, "It is 3.000 times as fast as n=15,");
    expect_sentence(tuning_advice(tuning), 2, "Cannot be told from it, or within 2%: 6.");
}

TEST(a_baseline_is_the_measure_of_the_gain) {
    g_autoptr(Trial) trial = trial_new(valley, 0, 1000, 1);
    trial->plan.baseline = 3;
    assert_exact(finish(trial)->gain.value, 1.4);
}

TEST(rounds_follow_a_warm_up_each_in_a_new_order) {
    g_autoptr(Trial) trial = trial_new(flat, 0.1, 1000, 1);
    finish(trial);
    const int64_t *rounds = AT(trial->order, int64_t, 1);
    unsigned seen[2] = {0};
    for (int i = 0; i < 32; i++) seen[i / 16] |= 1U << rounds[i];
    assert_int_equal(seen[0] & seen[1], 0xffff);
    assert_memory_not_equal(rounds, rounds + 16, 16 * sizeof *rounds);
}

TEST(clear_losers_get_few_runs) {
    g_autoptr(Trial) trial = trial_new(valley, 0.1, 1000, 1);
    const Tuning *tuning = finish(trial);
    assert_in_range(tuning->best, 5, 6);
    assert_true(tuning->candidates[5].runs > 50);
    for (int i = 0; i < 16; i++)
        assert_int_equal(tuning->candidates[i].status == CANDIDATE_SLOWER, i != 5 && i != 6);
    for (int i = 10; i < 16; i++) assert_in_range(tuning->candidates[i].runs, 2, 4);
}

TEST(a_flat_curve_is_called_flat_only_with_enough_runs) {
    g_autoptr(Trial) calm = trial_new(flat, 0.02, 1000, 1);
    expect_sentence(tuning_advice(finish(calm)), 0, "n does not matter here");
    g_autoptr(Trial) hurried = trial_new(flat, 0.3, 50, 1);
    expect_sentence(tuning_advice(finish(hurried)), 0, "These runs cannot tell");
    expect_sentence(tuning_warnings(&hurried->tuning), 0, "The budget of 50 s ran out");
}

/* Overhead for each batch, against a cost that grows with it. */
static double bowl(int64_t value) {
    return 0.6 + 0.6 / (double)(value + 1) + (double)(value + 1) / 16;
}

TEST(with_20_percent_noise_choices_and_intervals_hold_95_times_in_100) {
    enum { TRIALS = 100 };
    unsigned close = 0;
    unsigned covered = 0;
    for (unsigned seed = 0; seed < TRIALS; seed++) {
        g_autoptr(Trial) trial = trial_new(bowl, 0.2, 1000, seed);
        const Tuning *tuning = finish(trial);
        const double gain = bowl(tuning->reference) / bowl(tuning->best);
        close += bowl(tuning->best) <= 1.02 * bowl(2);
        covered += tuning->gain.low <= gain && gain <= tuning->gain.high;
        assert_int_equal(tuning->verdict, VERDICT_MATTERS);
    }
    assert_in_range(close, 95, TRIALS);
    assert_in_range(covered, 89, TRIALS); /* three standard errors below 95 */
}

TEST(a_flat_curve_seldom_shows_a_gain_even_with_drift_and_spikes) {
    for (int kind = 0; kind < 4; kind++) {
        unsigned claims = 0;
        for (unsigned seed = 0; seed < 100; seed++) {
            g_autoptr(Trial) trial = trial_new(flat, 0.2, kind < 2 ? 100 : 400, seed);
            trial->costs.drift = kind % 2 ? 0.2 : 0;
            trial->costs.spikes = kind % 2 ? 0.02 : 0;
            claims += finish(trial)->verdict == VERDICT_MATTERS;
        }
        assert_in_range(claims, 0, 5);
    }
}

static RunEnd some_fail_or_hang(int64_t value, unsigned earlier_runs) {
    if (value == 5 && earlier_runs > 30) return RUN_FAILED;
    return value < 3 ? RUN_FAILED : value == 6 ? RUN_OVER_LIMIT : RUN_TIMED;
}

TEST(values_that_fail_or_hang_are_left_out_even_while_they_lead) {
    g_autoptr(Trial) trial = trial_new(valley, 0.01, 1000, 1);
    trial->fate = some_fail_or_hang;
    const Tuning *tuning = finish(trial);
    assert_int_equal(tuning->best, 4);
    expect_sentence(tuning_warnings(tuning), 0, "Left out n=0 to 2, 5: the run crashed");
    expect_sentence(tuning_warnings(tuning), 1, "Left out n=6: the run was stopped after");
}

static unsigned interrupted_run;

static RunEnd interrupt(int64_t value G_GNUC_UNUSED, unsigned earlier_runs) {
    return earlier_runs == interrupted_run ? RUN_INTERRUPTED : RUN_TIMED;
}

TEST(an_interrupt_at_any_run_gives_the_best_so_far) {
    for (interrupted_run = 0; interrupted_run < 50; interrupted_run++) {
        g_autoptr(Trial) trial = trial_new(valley, 0, 1000, 1);
        trial->fate = interrupt;
        const Tuning *tuning = finish(trial);
        assert_int_equal(tuning->stop, STOP_INTERRUPTED);
        assert_int_equal(tuning->runs, interrupted_run + 1);
        int64_t best = NO_CANDIDATE;
        for (unsigned i = 1; i < interrupted_run; i++) {
            const int64_t value = *AT(trial->order, int64_t, i);
            if (best == NO_CANDIDATE || valley(value) < valley(best)) best = value;
        }
        assert_int_equal(tuning->best, best);
        json_auto_t *object = tuning_to_json(tuning);
        assert_int_equal(json_array_size(json_object_get(object, "curve")), 16);
    }
}

TEST(a_disturbed_run_or_a_slow_round_barely_moves_a_ratio) {
    g_autoptr(Race) race = race_new(3);
    for (int round = 0; round < 20; round++) {
        const double pace = round < 10 ? 1 : 5;
        const double jitter = round % 2 ? 1.01 : 0.99;
        race_add_round(race, (double[]){pace * jitter, 2 * pace * (round == 4 ? 30 : 1),
                                        round < 10 ? 3 * pace : 0});
        race_fit(race);
    }
    assert_near(race_ratio(race, 1, 0, 0).value, 2, 0.02);
    assert_near(race_ratio(race, 2, 0, 0).value, 3, 0.03);
}

static void expect_values(const char *text, const char *expected) {
    Parameter parameter = {0};
    g_autoptr(GString) found = g_string_new("");
    if (parameter_parse(text, &parameter, NULL))
        for (unsigned i = 0; i < parameter.values->len; i++)
            g_string_append_printf(found, "%" G_GINT64_FORMAT " ",
                                   *AT(parameter.values, int64_t, i));
    parameter_clear(&parameter);
    assert_string_equal(g_strchomp(found->str), expected);
}

TEST(ranges_factors_and_lists_give_sorted_values) {
    expect_values("n=64:200:64", "64 128 192");
    expect_values("n=3:24:x2", "3 6 12 24");
    expect_values("n=9,-1:1,0", "-1 0 1 9");
    expect_values("n=4503599627370497:9007199254740992:x4096", "4503599627370497");
    static const char *const refused[] = {"=1",       "n=1,,2",   "n=2:1",   "n=1:9:0",
                                          "n=0:8:x2", "n=1:8:x1", "n=1.5,2", "n=0:99999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) expect_values(refused[i], "");
}

TEST(rows_walk_down_the_trees_by_their_features) {
    TreeNode nodes[] = {{.left = 1, .feature = 1, .threshold = 0.5F},
                        {.score = 10},
                        {.left = 3, .feature = 0, .threshold = 0.2F},
                        {.score = 20},
                        {.score = 30}};
    float features[] = {0.9F, 0.4F, 0.1F, 0.6F, 0.3F, 0.6F};
    const Forest forest = {{3, 2, 1, 5, 2}, features, nodes};
    uint32_t scores[3] = {1, 1, 1};
    forest_score(&forest, (Range){0, 1}, (Range){0, 3}, scores);
    assert_memory_equal(scores, ((uint32_t[]){11, 21, 31}), sizeof scores);
}

RUN_TESTS(CASE(without_noise_every_figure_is_exact), CASE(a_baseline_is_the_measure_of_the_gain),
          CASE(rounds_follow_a_warm_up_each_in_a_new_order), CASE(clear_losers_get_few_runs),
          CASE(a_flat_curve_is_called_flat_only_with_enough_runs),
          CASE(with_20_percent_noise_choices_and_intervals_hold_95_times_in_100),
          CASE(a_flat_curve_seldom_shows_a_gain_even_with_drift_and_spikes),
          CASE(values_that_fail_or_hang_are_left_out_even_while_they_lead),
          CASE(an_interrupt_at_any_run_gives_the_best_so_far),
          CASE(a_disturbed_run_or_a_slow_round_barely_moves_a_ratio),
          CASE(ranges_factors_and_lists_give_sorted_values),
          CASE(rows_walk_down_the_trees_by_their_features))
