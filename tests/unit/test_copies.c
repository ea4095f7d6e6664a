/* Counting copies of random programs, against single-stepping the originals.
   FLOPWATCH_PROGRAMS sets how many programs each test tries. */
#include "stepping.h"
#include "unit.h"

#include <string.h>

enum { USUAL_PROGRAMS = 40, MOST_AVX2_LANES = 8 };

static uint32_t seed; /* of the present program */

#define FOR_EACH_SEED(factor) for (seed = 1; seed <= (factor)*program_count(); seed++)

static uint32_t program_count(void) {
    const char *text = getenv("FLOPWATCH_PROGRAMS");
    return text ? (uint32_t)strtoul(text, NULL, 10) : USUAL_PROGRAMS;
}

static bool are_same_but_for_flags(const State *a, const State *b) {
    return memcmp(&a->pc, &b->pc, sizeof *a - offsetof(State, pc)) == 0;
}

static uint64_t place_of(const Stage *stage, uint64_t pc) {
    return pc - (uint64_t)stage->program.code;
}

static void assert_same_end(const State *found, const State *truth) {
    if (found->flags != truth->flags || !are_same_but_for_flags(found, truth))
        fail_msg("program %u ends differently", seed);
}

static int64_t amount_done(const KnownWork *work, const State *before, const State *after) {
    if (!work->lanes) return (int64_t)(before->registers[RCX] - after->registers[RCX]);
    int64_t on = 0;
    for (unsigned lane = 1; lane <= work->lanes; lane++)
        on += before->vectors[MASK_VECTOR][lane * work->lane_bytes - 1] >> 7;
    return on;
}

/* The original's Steps, each with the work that comes before it. */
static GArray *true_steps(Stage *stage) {
    GArray *steps = ARRAY_OF(Step);
    stage_run(stage, &stage->first, NULL, steps);
    for (unsigned i = 1; i < steps->len; i++) {
        const Step *before = AT(steps, Step, i - 1);
        Step *step = AT(steps, Step, i);
        const KnownWork *work = g_hash_table_lookup(stage->program.work, KEY(before->state.pc));
        step->counted = before->counted;
        const int64_t amount =
            work->bytes_each ? amount_done(work, &before->state, &step->state) : 0;
        step->counted.bytes += work->bytes_each * amount;
        if (!work->lanes) step->counted.instructions += amount;
        if (work->bytes_each && step->state.pc == before->state.pc) continue;
        step->counted.instructions += work->fixed.instructions;
        step->counted.flops += work->fixed.flops;
        step->counted.bytes += work->fixed.bytes;
    }
    return steps;
}

static const Step *last_of(const GArray *steps) {
    return AT(steps, Step, steps->len - 1);
}

/* A mask is counted once for all the instructions of a block that it governs. So a burst that
   begins or ends in that block may be out by their bytes. */
static int64_t masked_bytes_around(const Stage *stage, const CopyPoint *point) {
    int64_t bytes = 0;
    for (unsigned i = 0; point && i < stage->copier.counters->len; i++) {
        const CounterMeaning *meaning = &AT(stage->copier.counters, KnownCounter, i)->meaning;
        if (meaning->kind == COUNTS_AMOUNT && !meaning->step &&
            range_has(meaning->range, point->origin))
            bytes += MOST_AVX2_LANES * code_work_bytes(&meaning->work);
    }
    return bytes;
}

static void assert_counted(const Stage *stage, Tally found, const Step *from, const Step *to,
                           int64_t spare_bytes) {
    const Tally truth = {to->counted.instructions - from->counted.instructions,
                         to->counted.flops - from->counted.flops,
                         to->counted.bytes - from->counted.bytes};
    if (found.instructions != truth.instructions || found.flops != truth.flops ||
        ABS(found.bytes - truth.bytes) > spare_bytes)
        fail_msg("program %u, from %#lx to %#lx: %ld instructions, %ld flops and %ld bytes were "
                 "counted as %ld, %ld and %ld",
                 seed, place_of(stage, from->state.pc), place_of(stage, to->state.pc),
                 truth.instructions, truth.flops, truth.bytes, found.instructions, found.flops,
                 found.bytes);
}

/* Copies that start at odd places split loops and functions, as samples and jumps do. */
static const CopyPoint *first_entry(Stage *stage, const GArray *truth) {
    for (unsigned i = 0; i < seed % 3; i++)
        stage_entry(stage, AT(truth, Step, (seed * 7919 + i * 104729) % truth->len)->state.pc);
    return stage_entry(stage, stage->first.pc);
}

static void check_whole_runs(bool has_avx512) {
    g_autoptr(Stage) stage = stage_new(seed, has_avx512);
    g_autoptr(GArray) truth = true_steps(stage);
    const CopyPoint *entry = first_entry(stage, truth);
    /* The first run stops for each copy that it lacks, and the second finds them linked. */
    for (unsigned run = 0; run < 2; run++) {
        const Step end = stage_run(stage, &stage->first, entry, NULL);
        assert_same_end(&end.state, &last_of(truth)->state);
        assert_counted(stage, end.counted, AT(truth, Step, 0), last_of(truth), 0);
    }
}

TEST(a_copy_ends_as_the_original_does_and_counts_its_work) {
    FOR_EACH_SEED(5) check_whole_runs(false);
}

TEST(only_the_lanes_that_avx512_masks_leave_on_are_counted) {
    /* With part of it, some of the instructions would run and others be stood in for. */
    const bool has_all = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    FOR_EACH_SEED(2) check_whole_runs(has_all || !__builtin_cpu_supports("avx512f"));
}

/* Returns the flags of all the points that it came to. */
static unsigned check_interruptions(Stage *stage, const GArray *truth, const CopyPoint *entry) {
    g_autoptr(GArray) steps = ARRAY_OF(Step);
    const Step end = stage_run(stage, &stage->first, entry, steps);
    assert_same_end(&end.state, &last_of(truth)->state);
    unsigned flags = 0;
    for (unsigned i = 0, reached = 0; i < steps->len; i++) {
        const Step *step = AT(steps, Step, i);
        while (reached < truth->len &&
               !are_same_but_for_flags(&step->state, &AT(truth, Step, reached)->state))
            reached++;
        if (reached == truth->len)
            fail_msg("program %u: the original is never as step %u is, at %#lx", seed, i,
                     place_of(stage, step->state.pc));
        const Step *same = AT(truth, Step, reached);
        if (step->state.flags != same->state.flags) {
            const Step resumed = stage_run(stage, &step->state, NULL, NULL);
            assert_same_end(&resumed.state, &last_of(truth)->state);
        }
        if (!step->point) continue;
        flags |= step->point->flags;
        assert_counted(stage, step->counted, AT(truth, Step, 0), same,
                       masked_bytes_around(stage, step->point));
    }
    return flags;
}

TEST(a_copy_can_be_left_at_every_instruction) {
    unsigned flags = 0;
    FOR_EACH_SEED(1) {
        g_autoptr(Stage) stage = stage_new(seed, false);
        g_autoptr(GArray) truth = true_steps(stage);
        const CopyPoint *entry = first_entry(stage, truth);
        if (seed % 2) stage_run(stage, &stage->first, entry, NULL);
        flags |= check_interruptions(stage, truth, entry);
    }
    assert_int_equal(flags, 2 * POINT_AFTER_SYSCALL - 1);
}

TEST(a_copy_whose_signal_does_not_come_goes_on_in_the_original) {
    FOR_EACH_SEED(1) {
        g_autoptr(Stage) stage = stage_new(seed, false);
        g_autoptr(GArray) truth = true_steps(stage);
        stage->thread->signal = 0;
        check_interruptions(stage, truth, first_entry(stage, truth));
        assert_true(stage->thread->has_stopped);
    }
}

static bool may_lack_entry(uint64_t pc) {
    const uint8_t *bytes = (const uint8_t *)pc;
    const bool is_direct_jump = bytes[0] == 0xe9 || bytes[0] == 0xeb; /* copies may drop those */
    return is_direct_jump || (bytes[0] == 0x0f && bytes[1] == 0x0b);
}

TEST(a_copy_can_be_entered_at_every_instruction) {
    unsigned in_tight_loops = 0;
    FOR_EACH_SEED(1) {
        g_autoptr(Stage) stage = stage_new(seed, false);
        g_autoptr(GArray) truth = true_steps(stage);
        stage_run(stage, &stage->first, first_entry(stage, truth), NULL);
        for (unsigned i = 0; i < truth->len; i++) {
            const Step *from = AT(truth, Step, i);
            bool has_entry = false;
            for (uint32_t j = 0; j < stage->copier.point_count; j++) {
                const CopyPoint *point = &stage->copier.space.points[j];
                if (point->origin != from->state.pc || !(point->flags & POINT_IS_ENTRY)) continue;
                const Step end = stage_run(stage, &from->state, point, NULL);
                assert_same_end(&end.state, &last_of(truth)->state);
                assert_counted(stage, end.counted, from, last_of(truth),
                               masked_bytes_around(stage, point));
                has_entry = true;
                in_tight_loops += point->induction_counter != 0;
            }
            assert_true(has_entry || may_lack_entry(from->state.pc));
        }
    }
    assert_true(in_tight_loops > 0);
}

RUN_TESTS(CASE(a_copy_ends_as_the_original_does_and_counts_its_work),
          CASE(only_the_lanes_that_avx512_masks_leave_on_are_counted),
          CASE(a_copy_can_be_left_at_every_instruction),
          CASE(a_copy_whose_signal_does_not_come_goes_on_in_the_original),
          CASE(a_copy_can_be_entered_at_every_instruction))
