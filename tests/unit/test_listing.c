#include "model/code/lines.h"
#include "model/core/source.h"

#include "invented.h"
#include "unit.h"

#include <stdlib.h>

enum { START = 0x1000 };

/* A loop in which the compiler put line 11's divide among line 12's instructions. */
static const uint8_t loop[] = {
    0x8b, 0x03,             /* 0  line 12  mov eax, [rbx] */
    0xf2, 0x0f, 0x5e, 0xc1, /* 2  line 11  divsd xmm0, xmm1 */
    0x85, 0xc0,             /* 6  line 12  test eax, eax */
    0x75, 0x04,             /* 8  line 12  jnz 14 */
    0xc5, 0xfd, 0x58, 0xc1, /* 10 line 13  vaddpd ymm0, ymm0, ymm1 */
    0xff, 0xc9,             /* 14 line 10  dec ecx */
    0x75, 0xee,             /* 16 line 10  jnz 0 */
    0xc3,                   /* 18 line 14  ret */
};
static const uint32_t lines_at[][2] = {{0, 12}, {2, 11}, {6, 12}, {10, 13}, {14, 10}, {18, 14}};

static Profile *profile_of_loop(const unsigned samples_at[sizeof loop]) {
    Profile *profile = profile_new();
    for (unsigned offset = 0; offset < sizeof loop; offset++) {
        g_autofree char *frame = g_strdup_printf("f+%u", START + offset);
        if (samples_at[offset]) invent_samples(profile, frame, samples_at[offset], STATE_USER);
    }
    ProfileCode code = {{START, START + sizeof loop},
                        CPU_NAME,
                        g_bytes_new(loop, sizeof loop),
                        ARRAY_OF(CodeRow),
                        false};
    for (size_t i = 0; i < G_N_ELEMENTS(lines_at); i++) {
        const ProfilePlace place = {.function = NO_FUNCTION,
                                    .file = profile_file(profile, 1, "/f.c"),
                                    .line = lines_at[i][1]};
        const CodeRow row = {START + lines_at[i][0], profile_place(profile, place)};
        g_array_append_val(code.rows, row);
    }
    profile_add_code(profile, 1, code);
    source_place_locations(profile);
    return profile;
}

static const LineFacts *facts_of(const Lines *lines, uint32_t line) {
    for (unsigned i = 0; i < lines->rows.rows->len; i++) {
        const ProfilePlace *place = lines_place(lines, AT(lines->rows.rows, Row, i));
        if (place->line == line) return lines_facts(lines, place);
    }
    abort();
}

static void assert_cause(const Lines *lines, uint32_t line, Delay delay, uint32_t other_line,
                         unsigned samples) {
    const GArray *causes = facts_of(lines, line)->causes;
    assert_int_equal(causes->len, 1);
    assert_int_equal(AT(causes, Cause, 0)->delay, delay);
    assert_int_equal(profile_place_at(lines->selection->profile, AT(causes, Cause, 0)->line)->line,
                     other_line);
    assert_int_equal(AT(causes, Cause, 0)->tally.samples, samples);
}

TEST(samples_after_a_slow_instruction_name_it_and_keep_their_line) {
    g_autoptr(Profile) profile =
        profile_of_loop((unsigned[sizeof loop]){[0] = 30, [2] = 10, [6] = 50, [10] = 8, [14] = 2});
    const Query query = query_everything();
    g_autoptr(Selection) selection = select_all(profile, &query);
    g_autoptr(Lines) lines = lines_new(selection, &(RowOptions){0});
    assert_int_equal(lines_place(lines, AT(lines->rows.rows, Row, 0))->line, 12);
    assert_exact(AT(lines->rows.rows, Row, 0)->self.seconds, 0.8);
    assert_cause(lines, 12, DELAY_DIVIDE, 11, 50);
    assert_cause(lines, 11, DELAY_LOAD, 12, 10);
    assert_cause(lines, 13, DELAY_BRANCH, 12, 8);
    assert_int_equal(facts_of(lines, 10)->causes->len, 0);
}

TEST(mix_order_and_loops_are_read_from_the_code) {
    g_autoptr(Profile) profile =
        profile_of_loop((unsigned[sizeof loop]){[2] = 1, [6] = 1, [10] = 1});
    const Query query = query_everything();
    g_autoptr(Selection) selection = select_all(profile, &query);
    g_autoptr(Lines) lines = lines_new(selection, &(RowOptions){0});
    assert_exact(line_mix_share(facts_of(lines, 11), WIDTH_SCALAR), 1);
    assert_exact(line_mix_share(facts_of(lines, 13), WIDTH_256), 1);
    assert_true(facts_of(lines, 12)->is_interleaved && !facts_of(lines, 12)->is_moved);
    assert_true(facts_of(lines, 11)->is_moved && !facts_of(lines, 11)->is_interleaved);
    assert_false(facts_of(lines, 13)->is_moved || facts_of(lines, 13)->is_interleaved);

    g_autoptr(GPtrArray) listings = listings_build(lines->selection);
    const GArray *loops = ((const Listing *)listings->pdata[0])->loops;
    assert_int_equal(loops->len, 1);
    assert_int_equal(AT(loops, Loop, 0)->first, 0);
    assert_int_equal(AT(loops, Loop, 0)->last, 6);
}

RUN_TESTS(CASE(samples_after_a_slow_instruction_name_it_and_keep_their_line),
          CASE(mix_order_and_loops_are_read_from_the_code))
