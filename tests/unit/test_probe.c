/* The probe's kernels do the work that they are credited with, within what the process may use. */
#include "machine/sweeps.h"

#include "invented_machine.h"
#include "unit.h"

static void do_nothing(void *accumulators G_GNUC_UNUSED, const void *operands G_GNUC_UNUSED,
                       uint64_t rounds G_GNUC_UNUSED) {}

TEST(the_check_passes_each_kernel_and_no_miscounted_one) {
    ArithmeticKernel kernels[MAX_PEAKS];
    const unsigned count = probe_arithmetic_kernels(kernels);
    assert_true(count >= 4);
    for (unsigned i = 0; i < count; i++) {
        assert_true(arithmetic_is_right(&kernels[i]));
        ArithmeticKernel wrong[] = {kernels[i], kernels[i], kernels[i], kernels[i]};
        wrong[0].lanes++;
        wrong[1].steps_per_round++;
        wrong[2].mix = kernels[i].mix == MIX_FMA_ADD ? MIX_FMA : MIX_FMA_ADD;
        wrong[3].run = do_nothing;
        for (size_t w = 0; w < G_N_ELEMENTS(wrong); w++)
            assert_false(arithmetic_is_right(&wrong[w]));
    }
}

/* With every accumulator at 1, and both operands 2. */
static double operations_done(const CostKernel *kernel) {
    Numbers lanes;
    Numbers operands;
    const bool is_single = kernel->precision == PRECISION_SINGLE;
    const size_t count = is_single ? G_N_ELEMENTS(lanes.singles) : G_N_ELEMENTS(lanes.doubles);
    for (size_t i = 0; i < count; i++)
        if (is_single) {
            lanes.singles[i] = 1;
            operands.singles[i] = 2;
        } else {
            lanes.doubles[i] = 1;
            operands.doubles[i] = kernel->cost == COST_DEPENDENT_MULTIPLY && i >= count / 2 ? 0 : 2;
        }
    kernel->run(&lanes, &operands, 2);
    double done = 0;
    for (size_t i = 0; i < count; i++) {
        const double lane = is_single ? lanes.singles[i] : lanes.doubles[i];
        if (kernel->cost <= COST_STORE_TO_LOAD && i > 0) assert_exact(lane, 1);
        done += kernel->cost == COST_DEPENDENT_ADD ? (lane - 1) / 2 : fabs(log2(lane));
    }
    return done;
}

TEST(cost_kernels_do_the_arithmetic_that_they_are_credited_with) {
    CostKernel kernels[COST_COUNT];
    assert_int_equal(probe_cost_kernels(kernels), COST_RANDOM_LOAD);
    for (CoreCost cost = 0; cost < COST_INSTRUCTION; cost++) {
        assert_int_equal(kernels[cost].cost, cost);
        assert_exact(operations_done(&kernels[cost]),
                     cost == COST_STORE_TO_LOAD ? 0 : 2.0 * kernels[cost].each_round);
    }
}

enum { BYTES = 3 * TRAFFIC_GRAIN_BYTES, HALF = BYTES / 2 };

static uint8_t after_odd_passes(Traffic traffic, const uint8_t *before, size_t at) {
    const bool is_second_half = at >= HALF;
    if (at >= BYTES) return before[at];
    if (traffic == TRAFFIC_WRITE) return 0xff;
    if (traffic == TRAFFIC_UPDATE) return (uint8_t)~before[at];
    if (traffic == TRAFFIC_COPY && is_second_half) return before[at - HALF];
    if (traffic == TRAFFIC_AXPY && is_second_half) return before[at] ^ before[at - HALF];
    return before[at];
}

TEST(traffic_kernels_change_every_byte_that_they_should_and_no_other) {
    static _Alignas(TRAFFIC_GRAIN_BYTES) uint8_t data[BYTES + TRAFFIC_GRAIN_BYTES];
    static uint8_t before[sizeof data];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t at = 0; at < sizeof data; at++) before[at] = (uint8_t)g_rand_int(random);
    for (unsigned width = 0; width < probe_traffic_widths(); width++) {
        for (int i = 0; i < MAX_TRAFFIC_KERNELS; i++) {
            const TrafficKernel *kernel = &probe_traffic_kernels(width)[i];
            memcpy(data, before, sizeof data);
            kernel->run(data, BYTES, 3);
            for (size_t at = 0; at < sizeof data; at++)
                assert_int_equal(data[at], after_odd_passes(kernel->traffic, before, at));
        }
    }
}

TEST(a_chase_visits_every_node_with_no_steady_stride) {
    enum { COUNT = 1000 };
    static void *nodes[COUNT];
    void **first = link_cycle((char *)nodes, COUNT, sizeof *nodes);
    unsigned steps = 0;
    unsigned repeats = 0;
    void **node = first;
    do {
        void **next = *node;
        repeats += (void **)*next - next == next - node;
        node = next;
    } while (++steps <= COUNT && node != first);
    assert_int_equal(steps, COUNT);
    assert_in_range(repeats, 0, COUNT / 100);
    assert_ptr_equal(probe_chase(first, COUNT), first);
    assert_ptr_not_equal(probe_chase(first, COUNT - 8), first);
}

TEST(the_tightest_group_sets_the_allowance) {
    const Allowance nested = allowance_read(FIXTURES "/machines/cgroup-v2");
    assert_exact(nested.cpus, 2.5);
    assert_exact(nested.memory_bytes, 512.0 * MIB);
    const Allowance container = allowance_read(FIXTURES "/machines/cgroup-v1");
    assert_exact(container.cpus, 3);
    assert_exact(container.memory_bytes, 2048.0 * MIB);
    const Allowance none = allowance_read(FIXTURES "/machines");
    assert_true(isinf(none.cpus) && isinf(none.memory_bytes));
}

static uint64_t largest_planned(unsigned threads, double allowed_bytes, CoreSet core_set) {
    MachineFacts machine = {.threads = threads,
                            .reported = {{32 * KIB, threads}, {MIB, threads}, {96 * MIB, 1}}};
    if (!machine_plan_curves(&machine, (Allowance){INFINITY, allowed_bytes}, NULL)) return 0;
    return machine.bandwidth[core_set].points[machine.bandwidth[core_set].count - 1].bytes;
}

TEST(working_sets_pass_the_caches_and_keep_within_the_allowance) {
    assert_int_equal(largest_planned(64, INFINITY, ONE_CORE), 512 * MIB);
    assert_int_equal(largest_planned(64, INFINITY, ALL_CORES), 16 * MIB);
    assert_int_equal(largest_planned(64, 1024.0 * MIB, ONE_CORE), 256 * MIB);
    assert_int_equal(largest_planned(64, 1024.0 * MIB, ALL_CORES), 4 * MIB);
    assert_int_equal(largest_planned(1, 8.0 * MIB, ONE_CORE), 0);
}

RUN_TESTS(CASE(the_check_passes_each_kernel_and_no_miscounted_one),
          CASE(cost_kernels_do_the_arithmetic_that_they_are_credited_with),
          CASE(traffic_kernels_change_every_byte_that_they_should_and_no_other),
          CASE(a_chase_visits_every_node_with_no_steady_stride),
          CASE(the_tightest_group_sets_the_allowance),
          CASE(working_sets_pass_the_caches_and_keep_within_the_allowance))
