/* The statistics of `flopwatch diff`, on invented runs. */
#include "base/student.h"
#include "model/compare/contrast.h"

#include "unit.h"

enum { ROWS = 12, MOST_RUNS = 16, TRIALS = 600 };

typedef enum {
    NOISE_NORMAL,
    NOISE_STALLS, /* now and then a run is much slower, in all its rows at once */
    NOISE_DRIFT,  /* the machine's speed wanders from run to run */
    NOISE_KINDS
} Noise;

typedef struct {
    Observation runs[ROWS][MOST_RUNS];
    Series rows[ROWS];
} Trial;

static double normal(GRand *random) {
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

/* Runs are taken by turns. Each row takes about 1 s, give or take 2%; the last takes `planted`
   times as long after. */
static void run_trial(Trial *trial, const Design *design, Noise noise, double planted,
                      GRand *random) {
    double wander = 0;
    for (unsigned turn = 0; turn < design->before + design->after; turn++) {
        wander = 0.7 * wander + 0.05 * normal(random);
        const double slowness = noise == NOISE_DRIFT    ? exp(wander)
                                : noise == NOISE_STALLS ? 1 + 0.45 * pow(g_rand_double(random), 6)
                                                        : 1;
        for (unsigned row = 0; row < ROWS; row++)
            trial->runs[row][turn / 2 + turn % 2 * design->before] =
                (Observation){.seconds = slowness * (1 + 0.02 * normal(random)) *
                                         (turn % 2 && row == ROWS - 1 ? planted : 1),
                              .error_s = design->before == 1 ? 0.02 : 0};
    }
    Series *series[ROWS];
    for (unsigned row = 0; row < ROWS; row++)
        *(series[row] = &trial->rows[row]) = (Series){.runs = trial->runs[row]};
    contrast_all(design, series, ROWS);
}

static unsigned count_false_alarms(const Design *design, Noise noise) {
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    unsigned alarms = 0;
    for (unsigned i = 0; i < TRIALS; i++) {
        Trial trial;
        run_trial(&trial, design, noise, 1, random);
        bool any = false;
        for (unsigned row = 0; row < ROWS; row++) any |= trial.rows[row].contrast.verdict != 0;
        alarms += any;
    }
    return alarms;
}

TEST(critical_values_are_those_of_the_tables) {
    assert_near(student_critical(0.05, 1), 12.706, 1e-3);
    assert_near(student_critical(0.05, 4), 2.776, 1e-3);
    assert_near(student_critical(0.01, 9), 3.250, 1e-3);
    assert_near(student_critical(0.001, 30), 3.646, 1e-3);
}

TEST(an_interval_is_welchs) {
    Observation runs[] = {{.seconds = 9},  {.seconds = 10}, {.seconds = 11},
                          {.seconds = 19}, {.seconds = 20}, {.seconds = 21}};
    Series whole = {.runs = runs};
    contrast_all(&(Design){3, 3, 0.02, 0}, (Series *[]){&whole}, 1);
    assert_near(whole.contrast.low_s, 10 - 4.604 * sqrt(2.0 / 3), 1e-3);
    assert_near(whole.contrast.high_s, 10 + 4.604 * sqrt(2.0 / 3), 1e-3);
    assert_exact(whole.contrast.ratio, 2);
}

TEST(false_alarms_keep_to_the_level) {
    const Design designs[] = {
        {1, 1, 0.05, 0.5}, {2, 2, 0.05, 0.5}, {4, 4, 0.05, 0}, {5, 5, 0.05, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(designs); i++)
        for (Noise noise = 0; noise < NOISE_KINDS; noise++)
            assert_in_range(count_false_alarms(&designs[i], noise), 0, TRIALS / 20);
}

TEST(one_run_a_side_needs_its_drift) {
    assert_true(count_false_alarms(&(Design){1, 1, 0.05, 0}, NOISE_STALLS) > TRIALS / 5);
}

TEST(a_planted_change_is_found_and_its_interval_holds) {
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    unsigned found = 0;
    unsigned held = 0;
    for (unsigned i = 0; i < TRIALS; i++) {
        Trial trial;
        run_trial(&trial, &(Design){5, 5, 0.05, 0}, NOISE_NORMAL, 1.1, random);
        const Contrast *contrast = &trial.rows[ROWS - 1].contrast;
        found += contrast->verdict == VERDICT_SLOWER;
        held += contrast->ratio_low < 1.1 && contrast->ratio_high > 1.1 && contrast->low_s < 0.1 &&
                contrast->high_s > 0.1;
    }
    assert_in_range(found, TRIALS * 9 / 10, TRIALS);
    assert_in_range(held, TRIALS * 19 / 20, TRIALS);
}

TEST(time_kept_off_the_cpu_is_no_change) {
    Observation runs[] = {{1, 0, 0, 1}, {3, 0, 2, 1}};
    Series whole = {.runs = runs};
    contrast_all(&(Design){1, 1, 0.05, 0.5}, (Series *[]){&whole}, 1);
    assert_int_equal(whole.contrast.verdict, VERDICT_NONE);
    runs[1].delay_s = 0;
    contrast_all(&(Design){1, 1, 0.05, 0.5}, (Series *[]){&whole}, 1);
    assert_int_equal(whole.contrast.verdict, VERDICT_SLOWER);
}

TEST(a_delay_is_judged_against_the_other_sides) {
    const struct {
        Observation before, after;
        Verdict verdict;
    } cases[] = {{{4, 0, 3, 1}, {9, 0, 8, 1}, VERDICT_NONE},   /* a busier machine */
                 {{4, 0, 3, 1}, {8, 0, 6, 2}, VERDICT_SLOWER}, /* twice the work */
                 {{1, 0, 3, 0}, {2, 0, 3, 0}, VERDICT_NONE}};  /* a lump of the run's delay */
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Series series = {.runs = (Observation[]){cases[i].before, cases[i].after}};
        contrast_all(&(Design){1, 1, 0.05, 0.5}, (Series *[]){&series}, 1);
        assert_int_equal(series.contrast.verdict, cases[i].verdict);
    }
}

RUN_TESTS(CASE(a_delay_is_judged_against_the_other_sides),
          CASE(critical_values_are_those_of_the_tables), CASE(an_interval_is_welchs),
          CASE(false_alarms_keep_to_the_level), CASE(one_run_a_side_needs_its_drift),
          CASE(a_planted_change_is_found_and_its_interval_holds),
          CASE(time_kept_off_the_cpu_is_no_change))
