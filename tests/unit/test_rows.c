#include "invented.h"
#include "model/select/rows.h"

#include "unit.h"

static Profile *example(void) {
    Profile *profile = profile_new();
    invent_samples(profile, "main;solve;gemm@/usr/lib/blas;kernel@/usr/lib/blas", 50, STATE_USER);
    invent_samples(profile, "main;solve;split;solve;gemm@/usr/lib/blas", 20, STATE_USER);
    invent_samples(profile, "main;rest;sleep@/lib/c", 20, STATE_BLOCKED);
    invent_samples(profile, "main", 4, STATE_KERNEL);
    invent_samples(profile, "clone@/lib/c;pool@/usr/lib/blas;yield@/lib/c", 5, STATE_USER);
    invent_samples(profile, "?;kernel@/usr/lib/blas", 1, STATE_USER);
    return profile;
}

/* Rows are "name total/self", in samples of 10 ms, with a dot for each level. */
static void expect(Query query, RowOptions options, const char *expected) {
    g_autoptr(Profile) profile = example();
    if (query.end_s == 0) query.end_s = G_MAXDOUBLE;
    g_autoptr(Selection) selection = select_all(profile, &query);
    g_auto(Rows) built = rows_build(selection, &options);
    g_autoptr(GString) text = g_string_new("");
    for (unsigned i = 0; i < built.rows->len; i++) {
        const Row *row = AT(built.rows, Row, i);
        g_string_append_printf(text, "%.*s%s %g/%g", (int)row->depth, "......",
                               profile_function_at(profile, row->location)->name,
                               100 * row->total.seconds, 100 * row->self.seconds);
        if (row->omitted.count)
            g_string_append_printf(text, " +%g", 100 * row->omitted.tally.seconds);
        g_string_append(text, ", ");
    }
    g_string_append_printf(text, "+%g", 100 * built.omitted.tally.seconds);
    assert_string_equal(text->str, expected);
}

#define BROKEN "[incomplete: no unwind rule]"

TEST(the_tree_goes_from_the_top) {
    expect((Query){0}, (RowOptions){0},
           "main 94/4, .solve 70/0, ..gemm 50/0, ...kernel 50/50, ..split 20/0, ...solve 20/0, "
           "....gemm 20/20, "
           ".rest 20/0, ..sleep 20/20, clone 5/0, .pool 5/0, ..yield 5/5, " BROKEN
           " 1/0, .kernel 1/1, +0");
}

TEST(flat_counts_a_recursive_function_once) {
    expect((Query){0}, (RowOptions){.layout = LAYOUT_FLAT, .min_share = 0.1},
           "kernel 51/51, gemm 70/20, sleep 20/20, main 94/4, solve 70/0, rest 20/0, split "
           "20/0, " BROKEN " 1/0, +5");
}

TEST(callers_go_from_the_bottom) {
    expect(
        (Query){0}, (RowOptions){.layout = LAYOUT_CALLERS, .function = "ge*"},
        "gemm 70/20, .solve 70/20, ..main 50/0, ..split 20/20, ...solve 20/20, ....main 20/20, +0");
    expect((Query){0},
           (RowOptions){.layout = LAYOUT_CALLERS, .function = "kernel", .max_levels = 2},
           "kernel 51/51, .gemm 50/50 +50, ." BROKEN " 1/1, +0");
}

TEST(hidden_time_moves_to_the_nearest_visible_caller) {
    expect((Query){.hide_libraries = true}, (RowOptions){.layout = LAYOUT_FLAT},
           "solve 70/70, rest 20/20, [in blas] 5/5, main 94/4, " BROKEN " 1/1, split 20/0, +0");
    expect((Query){.hide_libraries = true, .keep = (char *[]){"bl*", NULL}},
           (RowOptions){.layout = LAYOUT_FLAT, .max_rows = 4},
           "kernel 51/51, gemm 70/20, rest 20/20, pool 5/5, +4");
}

TEST(recursion_folds_back) {
    expect((Query){.fold_recursion = true}, (RowOptions){.function = "solve"},
           "solve 70/0, .gemm 70/20, ..kernel 50/50, +0");
}

TEST(limits_account_for_what_they_leave_out) {
    expect((Query){0}, (RowOptions){.max_levels = 1},
           "main 94/4 +90, clone 5/0 +5, " BROKEN " 1/0 +1, +0");
    expect((Query){0}, (RowOptions){.min_samples = 51},
           "main 94/4 +20, .solve 70/0 +70, " BROKEN " 1/0 +1, +5");
    expect((Query){0}, (RowOptions){.function = "main", .noise_floor = 3},
           "main 94/4 +20, .solve 70/0 +20, ..gemm 50/0, ...kernel 50/50, +0");
}

TEST(a_limit_on_rows_keeps_the_large_and_near_ones) {
    expect((Query){0}, (RowOptions){.max_lower_rows = 3},
           "main 94/4 +20, .solve 70/0 +20, ..gemm 50/0, ...kernel 50/50, clone 5/0 +5, " BROKEN
           " 1/0 +1, +0");
    expect((Query){0},
           (RowOptions){.layout = LAYOUT_CALLERS, .function = "gemm", .max_lower_rows = 2},
           "gemm 70/20, .solve 70/20 +20, ..main 50/0, +0");
}

TEST(rows_sort_as_asked) {
    expect((Query){0}, (RowOptions){.function = "main", .sort = SORT_NAME, .max_levels = 2},
           "main 94/4, .rest 20/0 +20, .solve 70/0 +70, +0");
    expect((Query){0}, (RowOptions){.layout = LAYOUT_FLAT, .sort = SORT_TOTAL, .max_rows = 1},
           "main 94/4, +96");
}

TEST(filters_cut_time_exactly) {
    expect((Query){.time = TIME_CPU}, (RowOptions){.function = "main", .max_levels = 2},
           "main 74/4, .solve 70/0 +70, +0");
    expect((Query){.start_s = 0.655, .end_s = 0.8}, (RowOptions){.max_levels = 2},
           "main 14.5/0, .rest 10/0 +10, .solve 4.5/0 +4.5, +0");
}

RUN_TESTS(CASE(the_tree_goes_from_the_top), CASE(flat_counts_a_recursive_function_once),
          CASE(callers_go_from_the_bottom), CASE(hidden_time_moves_to_the_nearest_visible_caller),
          CASE(recursion_folds_back), CASE(limits_account_for_what_they_leave_out),
          CASE(a_limit_on_rows_keeps_the_large_and_near_ones), CASE(rows_sort_as_asked),
          CASE(filters_cut_time_exactly))
