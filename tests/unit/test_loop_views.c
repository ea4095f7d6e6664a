/* The text and JSON of the loops and roofline views. */
#include "present/json/json.h"
#include "present/text/views.h"
#include "present/wording/loop_phrases.h"

#include "invented_loops.h"
#include "unit.h"

#include <stdlib.h>

static Profile *mixed_profile(void) {
    Profile *profile = profile_for_loops();
    const Trip triad = {.ns = 0.5,
                        .instructions = 7,
                        .flops = 2,
                        .loaded = 16,
                        .stored = 8,
                        .footprint = 12 * KIB,
                        .trips = 512};
    const Trip sum = {.ns = 1.25, .instructions = 4, .flops = 1, .loaded = 8, .chain = {1}};
    const Trip hash = {.ns = 1, .instructions = 5};
    const uint32_t outer = invent_loop(profile, "triad\033[2J", 4, 0, &hash);
    const uint32_t inner = invent_loop(profile, "triad\033[2J", 5, outer, &triad);
    invent_run(profile, inner, &triad, 200, STATE_USER);
    invent_phase(profile, "sum", 0, &sum);
    invent_run(profile, invent_loop(profile, "hash", 20, 0, &hash), &hash, 60, STATE_USER);
    const uint32_t refused = invent_loop(profile, "patched", 30, 0, &sum);
    loop_to_change(profile, refused)->refusal = REFUSAL_REWRITTEN;
    invent_run(profile, refused, NULL, 40, STATE_USER);
    return profile;
}

/* With each run of blanks as one space, once the width has been checked. */
static char *printed(void (*print)(const Report *, Terminal *), Profile *profile,
                     MachineFacts *machine, unsigned width) {
    const Query query = query_everything();
    g_autoptr(Selection) selection = select_all(profile, &query);
    g_autofree char *text = NULL;
    size_t length = 0;
    Terminal terminal = {.file = open_memstream(&text, &length), .width = width};
    print(&(Report){.selection = selection, .machine = machine}, &terminal);
    fclose(terminal.file);
    assert_null(strstr(text, "…\n"));
    assert_null(strchr(text, '\033'));
    g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);
    return g_regex_replace_literal(blanks, text, -1, 0, " ", 0, NULL);
}

static void assert_has(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("no \"%s\" in: %s", part, text);
}

TEST(the_text_has_each_loop_at_any_width) {
    g_autoptr(Profile) profile = mixed_profile();
    MachineFacts machine = machine_for_loops();
    for (unsigned width = 80; width <= 120; width += 40) {
        g_autofree char *text = printed(loops_print, profile, &machine, width);
        assert_has(text, "2.00 s 4.00 ±1% 48.0 0.083 triad\\x1b[2J app.c:5");
        assert_has(text, "inside line 4; double, scalar, 512 trips, unit stride, 12 KiB from L1");
        assert_has(text, "limit: scalar code (70% of its time; the CPU has 256-bit vectors)");
        assert_has(text, "sum 0x300 in libm.so");
        assert_has(text, "dependent chain (80% of its time; each trip waits for 1 add)");
        assert_has(text, "0.60 s 0 - - hash app.c:20");
        assert_has(text, "not measured: it ran in code that can be rewritten");
        assert_has(text, "Not measured: 10% of the CPU time, which ran in code that can be");
        g_autofree char *roofline = printed(roofline_print, profile, &machine, width);
        assert_has(roofline, "L1 24% 32% scalar code");
        assert_has(roofline, "dependent chain");
        assert_null(strstr(roofline, "hash"));
    }
}

TEST(the_text_says_what_is_missing_and_what_to_do) {
    g_autoptr(Profile) profile = mixed_profile();
    ProfileProcess *process = AT(profile->processes, ProfileProcess, 0);
    process->counting = COUNTING_EXACT;
    process->counted_s = 3;
    g_autofree char *exact = printed(loops_print, profile, NULL, 80);
    assert_has(exact, "run `flopwatch machine` once");
    assert_has(exact, "`--loops exact` counted 75% of the CPU time");
    assert_null(strstr(exact, "limit:"));
    process->counting = COUNTING_OFF;
    g_autofree char *off = printed(loops_print, profile, NULL, 80);
    assert_has(off, "Record it again with `flopwatch run`");
    assert_null(strstr(off, "triad"));
}

TEST(idle_threads_hide_no_loop) {
    g_autoptr(Profile) profile = mixed_profile();
    const Trip trip = {.ns = 1, .instructions = 4, .flops = 1};
    invent_run(profile, invent_loop(profile, "brief", 40, 0, &trip), &trip, 1, STATE_USER);
    invent_thread(profile, "node", 0);
    invent_run(profile, 1, NULL, 100000, STATE_BLOCKED);
    g_autofree char *text = printed(loops_print, profile, NULL, 80);
    assert_has(text, "hash");
    assert_null(strstr(text, "brief"));
}

static json_t *json_of(void (*add)(const Report *, json_t *), MachineFacts *machine) {
    g_autoptr(Profile) profile = mixed_profile();
    const Query query = query_everything();
    g_autoptr(Selection) selection = select_all(profile, &query);
    json_t *whole = json_overview(selection, false);
    add(&(Report){.selection = selection, .machine = machine}, whole);
    return whole;
}

static void assert_row(const json_t *whole, size_t index, const char *expected) {
    json_t *wanted = json_loads(expected, 0, NULL);
    const json_t *row = json_array_get(json_object_get(whole, "loops"), index);
    assert_non_null(wanted);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(wanted, key, value) {
        const json_t *found = json_object_get(row, key);
        const double error = fabs(json_number_value(found) - json_number_value(value));
        if (json_is_number(value) && json_is_number(found) ? error > 1e-9 * json_number_value(value)
                                                           : !json_equal(found, value))
            fail_msg("row %zu has another %s", index, key);
    }
    json_decref(wanted);
}

TEST(json_tells_none_from_unknown) {
    MachineFacts machine = machine_for_loops();
    json_t *whole = json_of(loops_add_json, &machine);
    assert_row(whole, 0,
               "{\"file\": \"/app.c\", \"line\": 5, \"address\": 512, \"depth\": 2, \"parent\": 1,"
               " \"seconds\": 2, \"flops\": 8e9, \"flops_low\": 8e9, \"bytes\": 96e9,"
               " \"precision\": \"double\", \"vector_bits\": 0, \"data_from\": \"L1\","
               " \"limit\": \"scalar\", \"share_of_scalar_roof\": 0.32}");
    assert_row(whole, 1, "{\"function\": \"sum\", \"file\": \"\", \"data_from\": null}");
    assert_row(whole, 2, "{\"flops\": 0, \"precision\": null, \"limit\": null}");
    assert_row(whole, 3, "{\"flops\": null, \"bytes\": null, \"not_measured\": \"rewritten\"}");
    json_decref(whole);
    whole = json_of(loops_add_json, NULL);
    assert_row(whole, 0, "{\"flops\": 8e9, \"data_from\": null, \"roof\": null, \"limit\": null}");
    json_decref(whole);
}

TEST(the_roofline_keeps_measured_rows_apart) {
    MachineFacts machine = machine_for_loops();
    json_t *whole = json_of(roofline_add_json, &machine);
    assert_int_equal(json_array_size(json_object_get(whole, "roofline")), 0);
    assert_int_equal(json_array_size(json_object_get(whole, "loops")), 2);
    assert_row(whole, 0, "{\"roof\": \"L1\", \"share_of_roof\": 0.24, \"saving_s\": 1.52}");
    json_decref(whole);
}

TEST(a_figure_has_only_the_digits_that_are_known) {
    static const struct {
        double value, margin;
        const char *text;
    } cases[] = {{12.34, 0.01, "12.3"}, {12.34, 0.2, "12"},  {12.34, 0.9, "~10"},
                 {9.97, 0.2, "10"},     {456.7, 0.2, "460"}, {0.125, 0.05, "0.13"},
                 {0.0833, 0, "0.083"},  {1e-5, 0, "<0.001"}, {0, 0, "-"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = describe_rough_figure(cases[i].value, cases[i].margin);
        assert_string_equal(text, cases[i].text);
    }
}

RUN_TESTS(CASE(the_text_has_each_loop_at_any_width),
          CASE(the_text_says_what_is_missing_and_what_to_do), CASE(idle_threads_hide_no_loop),
          CASE(json_tells_none_from_unknown), CASE(the_roofline_keeps_measured_rows_apart),
          CASE(a_figure_has_only_the_digits_that_are_known))
