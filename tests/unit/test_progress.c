/* A copy's speed is found from how far loops' counters move, in it and in the original. */
#include "recorder/loops/discovery.h"
#include "recorder/loops/progress.h"
#include "unit.h"

#include <string.h>

enum { POSITIONS = 17, BURST = 8, INNER_TRIPS = 1000 };

static const Induction by_one = {.step = 1, .bits = 64};
static const Induction down_by_eight = {.step = -8, .bits = 32};
static const char outer_loop, inner_loop, other_code;

/* A nest of two loops, sampled at uneven times. The copy runs from sample BURST to the next. */
typedef struct {
    double outer_ns, slowdown;
    bool hides_outer, hides_inner;
    Position positions[POSITIONS];
    int64_t counted[2];
    double native_ns; /* of the burst's work */
} Nest;

static void run(Nest *nest) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    double done = 0.3;
    uint64_t ns = 0;
    for (unsigned i = 0; i < POSITIONS; i++) {
        const bool in_copy = i == BURST + 1;
        const double length = floor(5e6 * g_rand_double_range(random, 0.6, 1.4));
        const double before = done;
        done += length / nest->outer_ns / (in_copy ? nest->slowdown : 1);
        ns += (uint64_t)length;
        Position *at = &nest->positions[i];
        *at = (Position){ns, ns, in_copy, &inner_loop, 0, {{0}}};
        if (!nest->hides_outer)
            at->levels[at->count++] = (LoopLevel){1, (uint64_t)done, &by_one, &outer_loop};
        const uint32_t left = (uint32_t)(100 - 8 * (int)(fmod(done, 1) * INNER_TRIPS));
        if (!nest->hides_inner)
            at->levels[at->count++] = (LoopLevel){2, left, &down_by_eight, &inner_loop};
        if (!in_copy) continue;
        nest->native_ns = length / nest->slowdown;
        nest->counted[0] = (int64_t)done - (int64_t)before;
        nest->counted[1] = (int64_t)(done * INNER_TRIPS) - (int64_t)(before * INNER_TRIPS);
    }
}

static int64_t counted(const void *loop, const void *nest) {
    return loop == &other_code ? -1 : ((const Nest *)nest)->counted[loop == &inner_loop];
}

static NativeTime native_time(const Nest *nest) {
    return native_time_of(nest->positions, POSITIONS, BURST, BURST + 1, counted, nest);
}

static void assert_found(Nest nest, double margin) {
    run(&nest);
    const NativeTime found = native_time(&nest);
    assert_true(found.error_ns > 0);
    assert_near(found.ns / nest.native_ns, 1, margin);
    assert_near(found.ns, nest.native_ns, 3 * found.error_ns);
}

TEST(a_quick_outer_loop_gives_the_speed_of_a_slow_or_a_fast_copy) {
    assert_found((Nest){.outer_ns = 4e3, .slowdown = 2.3}, 0.002);
    assert_found((Nest){.outer_ns = 4e3, .slowdown = 0.8}, 0.002);
}

TEST(the_inner_loop_refines_an_outer_one_that_turns_once_or_twice) {
    assert_found((Nest){.outer_ns = 2.7e6, .slowdown = 1.2}, 0.005);
    Nest coarse = {.outer_ns = 6e6, .slowdown = 1.2, .hides_inner = true};
    run(&coarse);
    assert_exact(native_time(&coarse).error_ns, 0);
}

TEST(a_long_inner_loop_serves_by_itself) {
    assert_found((Nest){.outer_ns = 2e8, .slowdown = 1.5, .hides_outer = true}, 0.07);
}

TEST(a_loop_that_began_again_unseen_tells_nothing) {
    for (unsigned tenths = 3; tenths < 20; tenths++) {
        Nest nest = {.outer_ns = tenths * 1e5, .slowdown = 1.1, .hides_outer = true};
        run(&nest);
        assert_exact(native_time(&nest).error_ns, 0);
    }
}

TEST(intervals_in_other_code_do_not_set_the_pace) {
    Nest nest = {.outer_ns = 4e3, .slowdown = 2, .hides_inner = true};
    run(&nest);
    for (unsigned i = BURST + 2; i < POSITIONS; i++) {
        nest.positions[i].innermost = &other_code;
        nest.positions[i].levels[0].value += 400 * (uint64_t)(i - BURST);
    }
    assert_near(native_time(&nest).ns / nest.native_ns, 1, 0.002);
}

/* A frame whose word 5 and one register are given. Its other words never change, but for a clock.
 */
typedef struct {
    uint32_t words[16];
    StackCopy stack;
    FrameView view;
} Invented;

static const FrameView *frame_with(Invented *own, uint32_t slot, uint64_t in_register,
                                   uint32_t clock) {
    enum { SP = 0x7000 };
    memset(own, 0, sizeof *own);
    own->words[2] = clock;
    own->words[5] = slot;
    own->stack = stack_copy(SP, own->words, sizeof own->words);
    own->view = (FrameView){{1, 1 << CPU_SP | 1 << RBX, {0}}, SP + 40, &own->stack};
    own->view.frame.registers[CPU_SP] = SP;
    own->view.frame.registers[RBX] = in_register;
    return &own->view;
}

TEST(a_spilled_counter_is_found_by_the_iterations_that_were_counted) {
    Invented a, b;
    const Induction slot = discover_induction(frame_with(&a, 40, 7, 1000),
                                              frame_with(&b, 40 + 4 * 699, 707, 5000123), 700);
    assert_true(slot.is_in_memory);
    assert_int_equal(slot.offset, 20);
    assert_int_equal(slot.step, 4);
    const Induction held =
        discover_induction(frame_with(&a, 9, 900, 1000), frame_with(&b, 9, 200, 5000123), 700);
    assert_false(held.is_in_memory);
    assert_int_equal(held.base, RBX);
    assert_int_equal(held.step, -1);
    assert_int_equal(
        discover_induction(frame_with(&a, 9, 0, 1000), frame_with(&b, 1000, 650, 5000123), 700)
            .step,
        0);
    assert_int_equal(discover_induction(frame_with(&a, 0, 0, 0), frame_with(&b, 5, 5, 0), 5).step,
                     0);
}

RUN_TESTS(CASE(a_quick_outer_loop_gives_the_speed_of_a_slow_or_a_fast_copy),
          CASE(the_inner_loop_refines_an_outer_one_that_turns_once_or_twice),
          CASE(a_long_inner_loop_serves_by_itself),
          CASE(a_loop_that_began_again_unseen_tells_nothing),
          CASE(intervals_in_other_code_do_not_set_the_pace),
          CASE(a_spilled_counter_is_found_by_the_iterations_that_were_counted))
