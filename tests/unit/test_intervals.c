#include "model/select/tally.h"

#include "unit.h"

#include <glib.h>

static Tally running(unsigned samples) {
    return (Tally){.seconds = samples, .drawn[STRATUM_RUNNING] = samples, .samples = samples};
}

static Population population(unsigned samples) {
    return (Population){running(samples), {[STRATUM_RUNNING] = samples}};
}

/* The bounds are the roots of (p - x)^2 = z^2 x (1 - x) / n. */
TEST(equal_samples_give_the_wilson_interval) {
    const Tally some = running(81);
    const Population all = population(263);
    assert_near(share_of(&some, &all).low, 0.2553, 5e-5);
    assert_near(share_of(&some, &all).high, 0.3662, 5e-5);
    const Tally none = running(0);
    const Population few = population(20);
    assert_near(share_of(&none, &few).low, 0, 5e-5);
    assert_near(share_of(&none, &few).high, 0.1611, 5e-5);
}

TEST(watched_waits_add_no_uncertainty) {
    Population all = population(1000);
    all.tally.seconds += 1000;
    const Tally wait = {.seconds = 1000, .samples = 1000};
    assert_exact(share_of(&wait, &all).low, 0.5);
    assert_near(share_of(&wait, &all).high, 0.502, 0.0005);
}

TEST(unsampled_time_could_be_anyones) {
    Population all = population(900);
    all.tally.seconds += all.tally.unsampled = 100;
    const Tally some = running(450);
    assert_near(share_of(&some, &all).low, 0.42, 0.001);
    assert_near(share_of(&some, &all).high, 0.58, 0.001);
}

TEST(intervals_cover_the_truth_with_unequal_weights) {
    enum { RUNS = 2000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    unsigned covered = 0;
    for (int run = 0; run < RUNS; run++) {
        const double truth = g_rand_double_range(random, 0.02, 0.98);
        Population all = {0};
        Tally part = {0};
        for (int i = 0; i < 200; i++) {
            const double weight = i % 10 ? 1 : 6;
            const Tally one = {.seconds = weight, .drawn[STRATUM_RUNNING] = weight, .samples = 1};
            tally_add(&all.tally, &one);
            all.squared_weights[STRATUM_RUNNING] += weight * weight;
            if (g_rand_double(random) < truth) tally_add(&part, &one);
        }
        const Share share = share_of(&part, &all);
        covered += share.low <= truth && truth <= share.high;
    }
    assert_near((double)covered / RUNS, 0.95, 0.02);
}

RUN_TESTS(CASE(equal_samples_give_the_wilson_interval), CASE(watched_waits_add_no_uncertainty),
          CASE(unsampled_time_could_be_anyones),
          CASE(intervals_cover_the_truth_with_unequal_weights))
