/* Profiles with loops whose work is known, and a machine with round figures to judge them by. */
#pragma once

#include "model/loops/loop_limits.h"

#include "invented.h"
#include "invented_machine.h"

#include <string.h>

#define SAMPLE_S 0.01

/* One core moves 200, 50, 20 and 2 GB/s from L1, L2, L3 and memory; four get 4 GB/s from memory
   together. It does 50 GFLOP/s in 256-bit vectors, and so 12.5 in scalars. */
static inline MachineFacts machine_for_loops(void) {
    MachineFacts machine =
        invented_machine(&(InventedCaches){{32 * KIB, MIB, 32 * MIB}, {1, 4, 10, 100}});
    static const double costs[COST_COUNT] = {[COST_DEPENDENT_ADD] = 1,
                                             [COST_DEPENDENT_MULTIPLY] = 1.5,
                                             [COST_DEPENDENT_DIVIDE] = 5,
                                             [COST_STORE_TO_LOAD] = 3,
                                             [COST_SINGLE_DIVIDE] = 1,
                                             [COST_DOUBLE_DIVIDE] = 2,
                                             [COST_SINGLE_VECTOR_DIVIDE] = 0.2,
                                             [COST_DOUBLE_VECTOR_DIVIDE] = 0.5,
                                             [COST_INSTRUCTION] = 0.05,
                                             [COST_LOAD] = 0.125,
                                             [COST_RANDOM_LOAD] = 40};
    static const double rates[CORE_SET_COUNT][4] = {{200, 50, 20, 2}, {800, 200, 80, 4}};
    for (CoreSet core_set = 0; core_set < CORE_SET_COUNT; core_set++) {
        BandwidthCurve *curve = &machine.bandwidth[core_set];
        const uint64_t shared = core_set == ONE_CORE ? 32 * MIB : 8 * MIB;
        for (BandwidthPoint *at = curve->points; at < curve->points + curve->count; at++)
            for (int i = 0; i < TRAFFIC_COUNT; i++)
                at->byte_per_s[i] = 1e9 * rates[core_set][(at->bytes > 32 * KIB) +
                                                          (at->bytes > MIB) + (at->bytes > shared)];
    }
    machine_interpret(&machine);
    machine.memory.latency_ns = 100;
    memcpy(machine.cost_ns, costs, sizeof costs);
    return machine;
}

/* One trip of a loop in double precision. */
typedef struct {
    double ns, instructions, flops, divides, loaded, stored;
    CountKind width;                 /* 0 for scalar */
    double fixed, strided, indirect; /* of the bytes; the rest have unit stride */
    uint64_t footprint, stride;
    double trips; /* 0 for a million */
    uint32_t chain[CHAIN_KINDS];
    bool is_unfused;
} Trip;

static inline LoopFacts facts_of(const Trip *trip) {
    LoopFacts facts = {
        .iterations = 1,
        .entries = 1 / (trip->trips > 0 ? trip->trips : 1e6),
        .accesses = {[ACCESS_FIXED] = trip->fixed,
                     [ACCESS_UNIT_STRIDE] =
                         trip->loaded + trip->stored - trip->fixed - trip->strided - trip->indirect,
                     [ACCESS_STRIDED] = trip->strided,
                     [ACCESS_INDIRECT] = trip->indirect},
        .work = {[COUNT_INSTRUCTIONS] = trip->instructions,
                 [COUNT_DOUBLE] = trip->flops,
                 [COUNT_FUSED] = trip->is_unfused ? 0 : trip->flops - trip->divides,
                 [COUNT_DIVIDES] = trip->divides,
                 [COUNT_LOADED] = trip->loaded,
                 [COUNT_STORED] = trip->stored},
        .stride_bytes = trip->stride,
        .footprint_bytes = trip->footprint};
    facts.work[trip->width ? trip->width : COUNT_SCALAR] = trip->flops;
    memcpy(facts.chain, trip->chain, sizeof facts.chain);
    return facts;
}

static inline ProfileLoop *loop_to_change(Profile *profile, uint32_t loop) {
    return AT(profile->loops, ProfileLoop, loop);
}

/* Starts a thread in a counted process of its own, at `start_s`. Later samples are its. */
static inline void invent_thread(Profile *profile, const char *host, double start_s) {
    const ProfileProcess process = {
        .host = host, .boot_id = "", .rank = -1, .name = "app", .counting = COUNTING_BURSTS};
    const ProfileThread thread = {.process = profile->processes->len,
                                  .name = "app",
                                  .first_sample = profile->samples->len,
                                  .sample_count = 1};
    const uint32_t stack = profile_stack(profile, 0, profile_marker(profile, "[not sampled]"));
    const Sample start = {.time_s = start_s, .stack = stack, .state = STATE_BLOCKED};
    g_array_append_val(profile->processes, process);
    g_array_append_val(profile->threads, thread);
    g_array_append_val(profile->samples, start);
}

static inline Profile *profile_for_loops(void) {
    Profile *profile = profile_new();
    invent_thread(profile, "node", 0);
    return profile;
}

/* Loop N starts at address N * 0x100. Its line is in app.c; with line 0 it is in a library. */
static inline uint32_t invent_loop(Profile *profile, const char *name, uint32_t line,
                                   uint32_t parent, const Trip *trip) {
    const uint32_t module = line ? profile_module(profile, "/app", "", MODULE_IS_PROGRAM)
                                 : profile_module(profile, "/usr/lib/libm.so", "", 0);
    const uint32_t function = profile_function(profile, module, name, "");
    const uint64_t header = UINT64_C(0x100) * profile->loops->len;
    ProfileLocation location = {.function = function, .address = header};
    if (line)
        location.place =
            profile_place(profile, (ProfilePlace){.function = (int32_t)function,
                                                  .file = profile_file(profile, module, "/app.c"),
                                                  .line = line});
    const ProfileLoop loop = {.location = profile_location(profile, location),
                              .header = header,
                              .parent = parent,
                              .depth = profile_loop_at(profile, parent)->depth + 1,
                              .has_arithmetic = trip->flops > 0,
                              .facts = facts_of(trip)};
    return g_array_append_val(profile->loops, loop)->len - 1;
}

/* The last thread's. */
static inline ThreadLoop *thread_loop_of(Profile *profile, uint32_t loop) {
    const ThreadLoop wanted = {.thread = profile->threads->len - 1, .loop = loop};
    GArray *all = profile->thread_loops;
    for (unsigned i = 0; i < all->len; i++)
        if (AT(all, ThreadLoop, i)->thread == wanted.thread && AT(all, ThreadLoop, i)->loop == loop)
            return AT(all, ThreadLoop, i);
    g_array_append_val(all, wanted);
    return AT(all, ThreadLoop, all->len - 1);
}

/* Adds samples to the last thread. They are not measured if `trip` is NULL. */
static inline void invent_run(Profile *profile, uint32_t loop, const Trip *trip, unsigned count,
                              ThreadState state) {
    const double trips = trip ? SAMPLE_S * 1e9 / trip->ns : 0;
    Sample sample = {.wall_s = SAMPLE_S,
                     .cpu_s = state == STATE_BLOCKED ? 0 : SAMPLE_S,
                     .stack = profile_stack(profile, 0, profile_loop_at(profile, loop)->location),
                     .draws = 1,
                     .state = (uint8_t)state,
                     .is_measured = trip != NULL,
                     .loop = state == STATE_BLOCKED ? 0 : loop,
                     .flops = trip ? trips * trip->flops : 0,
                     .bytes = trip ? trips * (trip->loaded + trip->stored) : 0};
    for (unsigned i = 0; i < count; i++) {
        sample.time_s = AT(profile->samples, Sample, profile->samples->len - 1)->time_s + SAMPLE_S;
        g_array_append_val(profile->samples, sample);
    }
    AT(profile->threads, ProfileThread, profile->threads->len - 1)->sample_count += count;
    if (!trip) return;
    ThreadLoop *work = thread_loop_of(profile, loop);
    work->has_samples = true;
    work->flops += count * sample.flops;
    work->bytes += count * sample.bytes;
}

/* A second in a loop of its own. */
static inline uint32_t invent_phase(Profile *profile, const char *name, uint32_t line,
                                    const Trip *trip) {
    const uint32_t loop = invent_loop(profile, name, line, 0, trip);
    invent_run(profile, loop, trip, 100, STATE_USER);
    return loop;
}

static inline LoopRow loop_row_in(Profile *profile, const Query *query, uint32_t loop) {
    g_autoptr(Selection) selection = select_all(profile, query);
    g_auto(Loops) loops = loops_build(selection);
    for (unsigned i = 0; i < loops.rows->len; i++)
        if (AT(loops.rows, LoopRow, i)->loop == loop) return *AT(loops.rows, LoopRow, i);
    return (LoopRow){0};
}

static inline LoopRow loop_row_of(Profile *profile, uint32_t loop) {
    const Query query = query_everything();
    return loop_row_in(profile, &query, loop);
}
