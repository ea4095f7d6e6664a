#include "model/tables/stretches.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { LANES = 3, SUBJECTS = 4, BUDGET = 200 };

static void nothing_merges_within_the_budget(void **state) {
    (void)state;
    g_auto(Stretches) stretches = stretches_new(BUDGET);
    for (int i = BUDGET; i > 0; i--)
        stretches_add(&stretches, &(Stretch){0, 0, i, i + 1, {1}, false});
    stretches_finish(&stretches);
    assert_int_equal(stretches.all->len, BUDGET);
    assert_true(stretches.resolution_s == 0);
    assert_true(AT(stretches.all, Stretch, 0)->start_s == 1);
}

static void sums_stay_exact_in_bounded_memory(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_auto(Stretches) stretches = stretches_new(BUDGET);
    double sums[LANES][SUBJECTS] = {{0}};
    for (int i = 0; i < 100000; i++) {
        Stretch more = {.lane = (uint32_t)g_rand_int_range(random, 0, LANES)};
        more.subject = (uint32_t)g_rand_int_range(random, 0, SUBJECTS);
        more.start_s = g_rand_double_range(random, -5, 100);
        more.end_s = more.start_s + g_rand_double_range(random, 0, 0.01);
        more.sums[0] = g_rand_int_range(random, 1, 1000);
        sums[more.lane][more.subject] += more.sums[0];
        stretches_add(&stretches, &more);
        assert_in_range(stretches.all->len, 1, 2 * BUDGET);
    }
    stretches_finish(&stretches);
    assert_in_range(stretches.all->len, BUDGET / 3, BUDGET);
    for (unsigned i = 0; i < stretches.all->len; i++) {
        const Stretch *kept = AT(stretches.all, Stretch, i);
        sums[kept->lane][kept->subject] -= kept->sums[0];
        assert_true(kept->end_s - kept->start_s <= 3 * stretches.resolution_s);
    }
    for (int i = 0; i < LANES * SUBJECTS; i++) assert_true(sums[i / SUBJECTS][i % SUBJECTS] == 0);
}

static void more_subjects_than_the_budget_are_all_kept(void **state) {
    (void)state;
    g_auto(Stretches) stretches = stretches_new(BUDGET);
    for (uint32_t i = 0; i < 10 * BUDGET; i++)
        stretches_add(&stretches, &(Stretch){0, i, i, i + 1, {1}, false});
    stretches_finish(&stretches);
    assert_int_equal(stretches.all->len, 10 * BUDGET);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_merges_within_the_budget),
        cmocka_unit_test(sums_stay_exact_in_bounded_memory),
        cmocka_unit_test(more_subjects_than_the_budget_are_all_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
