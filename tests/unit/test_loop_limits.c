/* The level that feeds a loop, its roof and its verdict, on machine_for_loops. */
#include "present/wording/loop_phrases.h"

#include "invented_loops.h"
#include "unit.h"

static LoopLimits limits_in(Profile *profile, uint32_t loop) {
    const MachineFacts machine = machine_for_loops();
    const LoopRow row = loop_row_of(profile, loop);
    return loop_limits(profile, &row, &machine);
}

static LoopLimits limits_on(unsigned threads, Trip trip) {
    g_autoptr(Profile) profile = profile_for_loops();
    const uint32_t loop = invent_phase(profile, "kernel", 1, &trip);
    for (unsigned i = 1; i < threads; i++) {
        invent_thread(profile, "node", 0);
        invent_run(profile, loop, &trip, 100, STATE_USER);
    }
    return limits_in(profile, loop);
}

static LoopLimits limits_of(Trip trip) {
    return limits_on(1, trip);
}

static void assert_verdict(LoopLimits limits, const char *verdict, double share) {
    g_autofree char *found = describe_limit(&limits);
    assert_string_equal(found, verdict);
    assert_exact(limits.shares[limits.limit], share);
}

static Trip scalar_triad(double ns, uint64_t footprint) {
    return (Trip){
        .ns = ns, .instructions = 7, .flops = 2, .loaded = 16, .stored = 8, .footprint = footprint};
}

static Trip vector_triad(double ns, uint64_t footprint) {
    return (Trip){.ns = ns,
                  .instructions = 6,
                  .flops = 8,
                  .loaded = 64,
                  .stored = 32,
                  .width = COUNT_256_BITS,
                  .footprint = footprint};
}

TEST(each_level_limits_the_loops_that_it_holds) {
    assert_verdict(limits_of(vector_triad(0.4, 12 * KIB)), "L1 bandwidth", 0.8);
    assert_verdict(limits_of(vector_triad(2.4, 512 * KIB)), "L2 bandwidth", 0.8);
    assert_verdict(limits_of(vector_triad(6, 16 * MIB)), "L3 bandwidth", 0.8);
    assert_verdict(limits_of(vector_triad(60, 1024 * MIB)), "memory bandwidth", 0.8);
    assert_verdict(limits_of(scalar_triad(15, 1024 * MIB)), "memory bandwidth", 0.8);
    const LoopLimits limits = limits_of(vector_triad(60, 1024 * MIB));
    assert_string_equal(limits.data_from, "memory");
    assert_string_equal(limits.roof, "memory");
    assert_exact(limits.share_of_roof, 0.8);
    assert_exact(limits.scalar_flop_per_s, 0);
}

TEST(threads_divide_a_shared_level) {
    const LoopLimits memory = limits_on(4, vector_triad(120, 1024 * MIB));
    assert_verdict(memory, "memory bandwidth", 0.8);
    assert_int_equal(memory.threads, 4);
    assert_near(memory.roof_flop_per_s, 45e9, 1);
    assert_string_equal(limits_on(1, vector_triad(120, 20 * MIB)).data_from, "L3");
    assert_string_equal(limits_on(4, vector_triad(120, 20 * MIB)).data_from, "memory");
    assert_string_equal(limits_on(4, vector_triad(120, 512 * KIB)).data_from, "L2");
}

TEST(scalar_code_is_limited_by_its_instructions_loads_or_flops) {
    const LoopLimits triad = limits_of(scalar_triad(0.5, 12 * KIB));
    assert_verdict(triad, "scalar code", 0.7);
    assert_string_equal(triad.data_from, "L1");
    assert_near(triad.scalar_flop_per_s, 12.5e9, 1);
    assert_int_equal(triad.wider_bits, 256);
    assert_verdict(limits_of((Trip){.ns = 1, .instructions = 8, .flops = 6, .loaded = 48}),
                   "scalar code", 0.75);
    assert_verdict(limits_of((Trip){.ns = 1, .instructions = 6, .flops = 10}), "scalar code", 0.8);
}

TEST(arithmetic_is_held_to_the_peak_of_its_own_instructions) {
    Trip trip = {.ns = 1, .instructions = 6, .flops = 45, .width = COUNT_256_BITS};
    assert_verdict(limits_of(trip), "arithmetic", 0.9);
    assert_int_equal(limits_of(trip).wider_bits, 0);
    trip.ns = 2;
    trip.is_unfused = true;
    assert_verdict(limits_of(trip), "arithmetic", 0.9);
    trip.ns = 4;
    trip.width = COUNT_128_BITS;
    assert_verdict(limits_of(trip), "arithmetic", 0.9);
    assert_int_equal(limits_of(trip).wider_bits, 256);
    assert_exact(limits_of(trip).share_of_roof, 0.225);
}

TEST(divides_cost_less_in_vectors) {
    Trip trip = {.ns = 2.5, .instructions = 5, .flops = 1, .divides = 1, .loaded = 8};
    assert_verdict(limits_of(trip), "divides", 0.8);
    trip.flops = trip.divides = 4;
    trip.width = COUNT_256_BITS;
    assert_verdict(limits_of(trip), "divides", 0.8);
}

TEST(a_chain_limits_a_loop_unless_its_entries_overlap) {
    Trip trip = {.ns = 14, .instructions = 8, .flops = 5, .chain = {1, 1, 1, 1}};
    assert_verdict(limits_of(trip), "dependent chain", 0.75);
    trip.trips = 8;
    assert_verdict(limits_of(trip), "cannot tell", 0.75 / 4);
    trip.trips = 0;
    trip.ns = 5;
    assert_exact(limits_of(trip).shares[LIMIT_CHAIN], 0);
}

TEST(indirect_loads_cost_a_line_each_or_a_whole_latency) {
    Trip gather = {.ns = 50,
                   .instructions = 200,
                   .flops = 1,
                   .loaded = 12,
                   .indirect = 8,
                   .footprint = 1024 * MIB};
    assert_verdict(limits_of(gather), "indirect loads", 0.8);
    Trip coordinates = gather;
    coordinates.indirect = 24;
    coordinates.loaded = 28;
    assert_verdict(limits_of(coordinates), "indirect loads", 0.8);
    gather.ns = 125;
    assert_verdict(limits_of(gather), "indirect loads", 0.8);
    gather.instructions = 300;
    assert_verdict(limits_of(gather), "cannot tell", 0.32);
    /* So quick that most of them must find their line in a cache. */
    gather.ns = 7.5;
    gather.instructions = 5;
    assert_verdict(limits_of(gather), "memory bandwidth", 0.8);
}

TEST(indirect_data_can_be_nearer_than_the_arrays_that_index_it) {
    /* 4 MB of indices, and 500 kB that they point into. */
    Trip sparse = {
        .ns = 2, .instructions = 6, .flops = 1, .loaded = 12, .indirect = 8, .footprint = 4500000};
    assert_string_equal(limits_of(sparse).data_from, "L3");
    assert_near(limits_of(sparse).shares[LIMIT_INDIRECT], 0.4 * 4 / 2, 0.01);
    /* As slow as L3's latency, but so is a mispredicted branch. */
    sparse.ns = 10;
    sparse.footprint = 16 * MIB;
    assert_int_equal(limits_of(sparse).doubt, DOUBT_UNEXPLAINED);
}

TEST(a_long_stride_pays_for_whole_lines_and_a_longer_one_for_their_latency) {
    Trip trip = {.ns = 40,
                 .instructions = 4,
                 .flops = 1,
                 .loaded = 8,
                 .strided = 8,
                 .stride = 256,
                 .footprint = 1024 * MIB};
    assert_verdict(limits_of(trip), "memory bandwidth", 0.8);
    assert_true(limits_of(trip).wastes_lines);
    assert_exact(limits_of(trip).share_of_roof, 0.1);
    trip.ns = 50;
    trip.stride = 4096;
    assert_verdict(limits_of(trip), "memory bandwidth", 0.8);
}

TEST(blocked_code_is_fed_by_a_level_that_is_fast_enough) {
    Trip kernel = {.ns = 1,
                   .instructions = 9,
                   .flops = 40,
                   .loaded = 45,
                   .width = COUNT_256_BITS,
                   .footprint = 1024 * MIB};
    assert_string_equal(limits_of(kernel).data_from, "L2");
    assert_int_equal(limits_of(kernel).level_cause, LEVEL_BY_RATE);
    assert_verdict(limits_of(kernel), "arithmetic", 0.8);
    assert_string_equal(limits_of(kernel).roof, "compute");
    kernel.footprint = 512 * KIB;
    kernel.flops = 32;
    assert_verdict(limits_of(kernel), "arithmetic", 0.64);
    kernel.footprint = 1024 * MIB;
    kernel.flops = 8;
    assert_verdict(limits_of(kernel), "cannot tell", 0.225);
}

TEST(a_loop_that_only_reads_is_judged_by_the_rate_of_reading) {
    MachineFacts machine = machine_for_loops();
    for (CoreSet core_set = 0; core_set < CORE_SET_COUNT; core_set++)
        for (unsigned i = 0; i < machine.bandwidth[core_set].count; i++)
            machine.bandwidth[core_set].points[i].byte_per_s[TRAFFIC_READ] /= 2;
    machine_interpret(&machine);
    g_autoptr(Profile) profile = profile_for_loops();
    /* 25 GB/s, where L3 reads 10 and updates 20. */
    const Trip kernel = {.ns = 1,
                         .instructions = 9,
                         .flops = 40,
                         .loaded = 25,
                         .width = COUNT_256_BITS,
                         .footprint = 16 * MIB};
    const LoopRow row = loop_row_of(profile, invent_phase(profile, "kernel", 1, &kernel));
    const LoopLimits limits = loop_limits(profile, &row, &machine);
    assert_string_equal(limits.roof, "compute");
    assert_exact(limits.share_of_roof, 0.8);
}

TEST(spills_and_constants_do_not_come_from_memory) {
    Trip trip = scalar_triad(15, 1024 * MIB);
    trip.fixed = 200;
    trip.loaded += trip.fixed;
    assert_verdict(limits_of(trip), "memory bandwidth", 0.8);
}

/* A loop over 512 KiB and one over 1 GiB take turns, of so many samples each. */
static LoopLimits limits_between(double ns, unsigned own_turn, unsigned other_turn) {
    g_autoptr(Profile) profile = profile_for_loops();
    const Trip small = vector_triad(ns, 512 * KIB);
    const Trip large = vector_triad(48, 1024 * MIB);
    const uint32_t own = invent_loop(profile, "small", 1, 0, &small);
    const uint32_t other = invent_loop(profile, "large", 2, 0, &large);
    for (unsigned i = 0; i < 50; i++) {
        invent_run(profile, own, &small, own_turn, STATE_USER);
        invent_run(profile, other, &large, other_turn, STATE_USER);
    }
    return limits_in(profile, own);
}

TEST(other_loops_evict_data_only_between_single_passes) {
    const LoopLimits evicted = limits_between(60, 1, 200);
    assert_string_equal(evicted.data_from, "memory");
    assert_int_equal(evicted.level_cause, LEVEL_AFTER_EVICTION);
    assert_string_equal(limits_between(60, 1, 10).data_from, "L3");
    assert_string_equal(limits_between(60, 20, 2000).data_from, "L2");
    const LoopLimits too_fast = limits_between(2.4, 1, 200);
    assert_string_equal(too_fast.data_from, "L2");
    assert_int_equal(too_fast.level_cause, LEVEL_HOLDS_IT);
}

static Doubt doubt_with(unsigned in_user, unsigned in_kernel, double x87) {
    g_autoptr(Profile) profile = profile_for_loops();
    const Trip trip = scalar_triad(0.5, 12 * KIB);
    const uint32_t loop = invent_loop(profile, "triad", 1, 0, &trip);
    loop_to_change(profile, loop)->facts.work[COUNT_UNCOUNTED] = x87;
    invent_run(profile, loop, &trip, in_user, STATE_USER);
    invent_run(profile, loop, &trip, in_kernel, STATE_KERNEL);
    return limits_in(profile, loop).doubt;
}

TEST(thin_evidence_gives_no_verdict) {
    assert_int_equal(doubt_with(7, 0, 0), DOUBT_NONE);
    assert_int_equal(doubt_with(6, 0, 0), DOUBT_WIDE_INTERVAL);
    assert_int_equal(doubt_with(70, 30, 0), DOUBT_KERNEL);
    assert_int_equal(doubt_with(100, 0, 1), DOUBT_OTHER_ARITHMETIC);
    assert_verdict(limits_of(scalar_triad(0.875, 12 * KIB)), "cannot tell", 0.4);
    assert_int_equal(limits_of((Trip){.ns = 1, .instructions = 4}).doubt, DOUBT_NO_WORK);
}

TEST(a_copy_has_a_limit_and_no_flops) {
    assert_verdict(
        limits_of((Trip){
            .ns = 40, .instructions = 4, .loaded = 32, .stored = 32, .footprint = 1024 * MIB}),
        "memory bandwidth", 0.8);
    const LoopLimits slow = limits_of((Trip){.ns = 40, .instructions = 4, .loaded = 8});
    assert_null(slow.roof);
    assert_null(describe_limit(&slow));
}

TEST(what_the_machine_lacks_is_never_the_verdict) {
    g_autoptr(Profile) profile = profile_for_loops();
    const Trip sum = {
        .ns = 1, .instructions = 4, .flops = 1, .loaded = 8, .chain = {1}, .footprint = KIB};
    const LoopRow row = loop_row_of(profile, invent_phase(profile, "sum", 1, &sum));
    MachineFacts machine = machine_for_loops();
    assert_verdict(loop_limits(profile, &row, &machine), "dependent chain", 1);
    memset(machine.cost_ns, 0, sizeof machine.cost_ns);
    assert_verdict(loop_limits(profile, &row, &machine), "cannot tell", 0.08);
    const LoopLimits none = loop_limits(profile, &row, NULL);
    assert_null(none.data_from);
    assert_null(describe_limit(&none));
}

RUN_TESTS(CASE(each_level_limits_the_loops_that_it_holds), CASE(threads_divide_a_shared_level),
          CASE(scalar_code_is_limited_by_its_instructions_loads_or_flops),
          CASE(arithmetic_is_held_to_the_peak_of_its_own_instructions),
          CASE(divides_cost_less_in_vectors),
          CASE(a_chain_limits_a_loop_unless_its_entries_overlap),
          CASE(indirect_loads_cost_a_line_each_or_a_whole_latency),
          CASE(indirect_data_can_be_nearer_than_the_arrays_that_index_it),
          CASE(a_long_stride_pays_for_whole_lines_and_a_longer_one_for_their_latency),
          CASE(blocked_code_is_fed_by_a_level_that_is_fast_enough),
          CASE(a_loop_that_only_reads_is_judged_by_the_rate_of_reading),
          CASE(spills_and_constants_do_not_come_from_memory),
          CASE(other_loops_evict_data_only_between_single_passes),
          CASE(thin_evidence_gives_no_verdict), CASE(a_copy_has_a_limit_and_no_flops),
          CASE(what_the_machine_lacks_is_never_the_verdict))
