/* The step finder, on the curves of invented machines and on stored real ones. */
#include "machine/steps.h"

#include "invented_machine.h"
#include "unit.h"

static const InventedCaches machines[] = {
    {{32 * KIB, 256 * KIB, 8 * MIB}, {1.0, 3.1, 11, 70}},
    {{48 * KIB, 2 * MIB, 30 * MIB}, {1.3, 4.2, 28, 120}},
    {{48 * KIB, 1280 * KIB, 24 * MIB}, {1.1, 3.3, 16, 90}},
    {{32 * KIB, 512 * KIB, 32 * MIB}, {0.9, 2.7, 10, 80}},
    {{24 * KIB, 1 * MIB}, {1.5, 8, 110}},
    {{128 * KIB, 12 * MIB}, {0.9, 5, 100}},
    {{32 * KIB, 256 * KIB, 4 * MIB, 64 * MIB}, {1.1, 3.4, 12, 40, 100}},
};

static Staircase steps_of(const MachineFacts *machine) {
    return find_steps(machine->latency, machine->latency_count);
}

static bool finds_caches(const MachineFacts *machine, const InventedCaches *caches, double margin) {
    const Staircase found = steps_of(machine);
    if (found.count != invented_levels(caches)) return false;
    for (unsigned i = 0; i < found.count; i++)
        if (fabs((double)found.steps[i].bytes / (double)caches->bytes[i] - 1) > margin)
            return false;
    return true;
}

TEST(clean_curves_give_each_size_in_its_range_and_each_latency) {
    for (const InventedCaches *caches = machines; caches < machines + G_N_ELEMENTS(machines);
         caches++) {
        const MachineFacts machine = invented_machine(caches);
        const Staircase found = steps_of(&machine);
        assert_true(finds_caches(&machine, caches, 0.12));
        for (unsigned i = 0; i < found.count; i++) {
            assert_in_range(caches->bytes[i], found.steps[i].bytes_low, found.steps[i].bytes_high);
            assert_true(found.steps[i].bytes_high <= 2 * found.steps[i].bytes_low);
            assert_exact(found.steps[i].ns, caches->ns[i]);
        }
        assert_exact(found.last_ns, caches->ns[found.count]);
    }
}

/* Every point is off by 15%, and one in ten is also up to three times too slow. */
TEST(heavy_noise_seldom_moves_a_step_by_a_quarter) {
    enum { TRIALS = 200 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (const InventedCaches *caches = machines; caches < machines + G_N_ELEMENTS(machines);
         caches++) {
        unsigned right = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            MachineFacts machine = invented_machine(caches);
            for (unsigned i = 0; i < machine.latency_count; i++) {
                machine.latency[i].ns *= g_rand_double_range(random, 0.85, 1.15);
                if (g_rand_double(random) < 0.1)
                    machine.latency[i].ns *= g_rand_double_range(random, 1, 3);
            }
            right += finds_caches(&machine, caches, 0.25);
        }
        assert_in_range(right, TRIALS * 95 / 100, TRIALS);
    }
}

/* A cache that resists thrashing keeps all it can of a larger working set, and so seems larger. */
TEST(the_range_of_a_soft_step_holds_the_size) {
    for (const InventedCaches *caches = machines; caches < machines + G_N_ELEMENTS(machines);
         caches++) {
        MachineFacts machine = invented_machine(caches);
        const unsigned levels = invented_levels(caches);
        for (unsigned i = 0; i < machine.latency_count; i++) {
            LatencyPoint *point = &machine.latency[i];
            point->ns = caches->ns[0];
            for (unsigned level = 0; level < levels; level++)
                point->ns += (caches->ns[level + 1] - caches->ns[level]) *
                             fmax(1 - (double)caches->bytes[level] / (double)point->bytes, 0);
        }
        const Staircase found = steps_of(&machine);
        assert_int_equal(found.count, levels);
        for (unsigned i = 0; i < levels; i++) {
            assert_near((double)found.steps[i].bytes / (double)caches->bytes[i], 1.2, 0.25);
            assert_in_range(caches->bytes[i], found.steps[i].bytes_low, found.steps[i].bytes_high);
        }
    }
}

TEST(the_reach_of_a_tlb_is_no_level) {
    MachineFacts machine = invented_machine(&machines[1]);
    for (unsigned i = 0; i < machine.latency_count; i++)
        machine.latency[i].ns += 2 * fmax(1 - 256.0 * KIB / (double)machine.latency[i].bytes, 0);
    assert_true(finds_caches(&machine, &machines[1], 0.12));
}

TEST(noise_and_a_steady_climb_have_no_steps) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 400; trial++) {
        const double slope = trial % 2 ? 0.25 : 0;
        MachineFacts machine = invented_machine(&machines[0]);
        for (unsigned i = 0; i < machine.latency_count; i++)
            machine.latency[i].ns = pow((double)machine.latency[i].bytes, slope) *
                                    g_rand_double_range(random, 1, slope > 0 ? 1.1 : 1.6);
        assert_int_equal(steps_of(&machine).count, 0);
    }
    assert_int_equal(find_steps(NULL, 0).count, 0);
}

/* A virtual machine with a 32 KiB L1, a 1 MiB L2, and part of a 32 MiB L3. */
TEST(real_curves_give_the_real_sizes) {
    static const char *const paths[] = {FIXTURES "/machines/zen4-idle.json",
                                        FIXTURES "/machines/zen4-busy.json",
                                        FIXTURES "/machines/zen4-small-pages.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        MachineFacts machine;
        assert_true(machine_load(paths[i], &machine, NULL));
        const Staircase found = steps_of(&machine);
        assert_int_equal(found.count, 3);
        assert_near((double)found.steps[0].bytes / (32 * KIB), 1, 0.1);
        assert_near((double)found.steps[1].bytes / MIB, 1, 0.15);
        assert_in_range(found.steps[2].bytes, 16 * MIB, 32 * MIB);
        assert_int_equal(find_line_bytes(machine.line, machine.line_count), 64);
    }
}

static unsigned line_of(double at_32, double at_64, double at_128) {
    const LatencyPoint points[] = {{16, 2.5}, {32, at_32}, {64, at_64}, {128, at_128}, {256, 4}};
    return find_line_bytes(points, G_N_ELEMENTS(points));
}

TEST(a_line_ends_where_pairs_stay_slow) {
    assert_int_equal(line_of(2.5, 4, 4), 64);
    assert_int_equal(line_of(2.4, 2.6, 4), 128);
    assert_int_equal(line_of(3.9, 2.5, 4), 0);
    assert_int_equal(line_of(2.85, 3.2, 3.6), 0);
}

RUN_TESTS(CASE(clean_curves_give_each_size_in_its_range_and_each_latency),
          CASE(heavy_noise_seldom_moves_a_step_by_a_quarter),
          CASE(the_range_of_a_soft_step_holds_the_size), CASE(the_reach_of_a_tlb_is_no_level),
          CASE(noise_and_a_steady_climb_have_no_steps), CASE(real_curves_give_the_real_sizes),
          CASE(a_line_ends_where_pairs_stay_slow))
