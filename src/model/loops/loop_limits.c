/* Each limit's share is the work that the loop does in a second, over what the machine can do of
   that work in a second. The limit with the largest share is the verdict, if that is most of the
   time. docs/loops.md gives the rules to users. */
#include "model/loops/loop_limits.h"

#include <math.h>

#define MOST_OF_THE_TIME 0.5
/* A limit that would need this many times the loop's time rests on a wrong assumption. */
#define REFUTED 1.5
#define WIDEST_MARGIN 0.35
#define MOST_KERNEL_SHARE 0.25
/* Addresses do not show every reuse, so the traffic beyond L1 may be less than it seems. It counts
   for less, and for nothing in a loop that is near the peak of its arithmetic. */
#define TRAFFIC_WEIGHT 0.8
#define NEAR_PEAK 0.6
/* Of the rate at which a core can issue instructions: below this it is mostly waiting. */
#define STALLED 0.1
/* Of the footprint, which is too rough to give a smaller difference. */
#define LEAST_SCATTERED 0.1

/* About how many instructions a core works on at once. The chains of shorter loops overlap. */
enum { WINDOW_INSTRUCTIONS = 256 };
enum { USUAL_LINE_BYTES = 64, PAGE_BYTES = 4096, ANY_WIDTH = 1 << 16 };

typedef struct {
    const MachineFacts *machine;
    const LoopFacts *facts;
    LoopShape shape;
    double work[COUNT_KINDS], iterations; /* in each second of one thread */
    double bytes, moving_bytes;           /* the same; the latter without fixed addresses */
    double reach_bytes;                   /* the data that must stay in a cache to be found there */
    double nest_trips;                    /* for each entry to the outermost loop around it */
    unsigned level, threads;
    double crowding; /* how many times slower a thread computes than it would alone */
} Subject;

static double ratio(double amount, double rate) {
    return amount > 0 && rate > 0 ? amount / rate : 0;
}

static double unless_refuted(double share) {
    return share > REFUTED ? 0 : share;
}

static double cost_s(const Subject *subject, CoreCost cost) {
    return subject->machine->cost_ns[cost] / 1e9;
}

static WidthPeak peak_at(const Subject *subject, unsigned bits) {
    return machine_width_peak(subject->machine, subject->shape.precision, bits, subject->threads);
}

static double rate_at(const Subject *subject, unsigned level, Traffic traffic) {
    return machine_level_byte_per_s(subject->machine, level, subject->reach_bytes, subject->threads,
                                    traffic);
}

static double lane_bytes(const Subject *subject) {
    return subject->shape.has_flops && subject->shape.precision == PRECISION_SINGLE ? 4 : 8;
}

static double access_bytes(const Subject *subject) {
    return fmax(subject->shape.vector_bits / 8.0, lane_bytes(subject));
}

static double line_bytes(const MachineFacts *machine) {
    return machine->reported_line_bytes ? machine->reported_line_bytes : USUAL_LINE_BYTES;
}

static bool is_scalar(const Subject *subject) {
    return subject->shape.has_flops && subject->shape.vector_share < 0.5;
}

static double trips_of_nest(const Profile *profile, const ProfileLoop *loop) {
    double trips = 1;
    for (uint32_t depth = MIN(loop->depth, MOST_LOOP_DEPTH); depth > 0; depth--) {
        if (loop->facts.entries > 0) trips *= loop->facts.iterations / loop->facts.entries;
        loop = profile_loop_at(profile, loop->parent);
    }
    return trips;
}

static Subject subject_of(const Profile *profile, const LoopRow *row, const MachineFacts *machine) {
    const ProfileLoop *loop = profile_loop_at(profile, row->loop);
    const LoopFacts *facts = &loop->facts;
    const double scale = row->flop_per_s.value > 0
                             ? ratio(row->flop_per_s.value, loop_facts_flops(facts))
                             : ratio(row->byte_per_s, loop_facts_bytes(facts));
    Subject subject = {
        .machine = machine,
        .facts = facts,
        .shape = loop_shape(loop),
        .iterations = scale * facts->iterations,
        .bytes = row->byte_per_s,
        .moving_bytes = row->byte_per_s * (1 - loop_access_share(facts, ACCESS_FIXED)),
        .reach_bytes = fmax((double)facts->footprint_bytes, row->context.evicting_bytes),
        .nest_trips = trips_of_nest(profile, loop),
        .threads = MAX(row->context.threads, 1)};
    for (CountKind kind = 0; kind < COUNT_KINDS; kind++)
        subject.work[kind] = scale * facts->work[kind];
    return subject;
}

static Traffic traffic_of(const Subject *subject) {
    return subject->work[COUNT_STORED] <= 0 ? TRAFFIC_READ : TRAFFIC_COUNT;
}

/* A rate that is too high for its level first casts doubt on the threads having run together. */
static LevelCause find_level(Subject *subject, const LoopRow *row) {
    const MachineFacts *machine = subject->machine;
    if (!subject->facts->footprint_bytes) return LEVEL_UNKNOWN;
    const double least_rate = subject->moving_bytes / (1 + loop_rate_margin(row));
    const double reach = subject->reach_bytes;
    if (machine_level_is_too_slow(machine, machine_holding_level(machine, reach, subject->threads),
                                  reach, subject->threads, traffic_of(subject), least_rate))
        subject->threads = MAX(row->context.least_threads, 1);
    unsigned level = machine_holding_level(machine, reach, subject->threads);
    while (level > 0 && machine_level_is_too_slow(machine, level, reach, subject->threads,
                                                  traffic_of(subject), least_rate))
        level--;
    subject->level = level;
    const unsigned own =
        machine_holding_level(machine, (double)subject->facts->footprint_bytes, subject->threads);
    return level == own ? LEVEL_HOLDS_IT : level > own ? LEVEL_AFTER_EVICTION : LEVEL_BY_RATE;
}

/* A loop that reuses its data may get any part of it from L1, so no other level is a roof to it. */
static void find_roof(const Subject *subject, const LoopRow *row, LoopLimits *limits) {
    const unsigned level = limits->level_cause == LEVEL_BY_RATE ? 0 : subject->level;
    const Traffic traffic = traffic_of(subject);
    limits->roof_flop_per_s = peak_at(subject, ANY_WIDTH).flop_per_s;
    limits->roof_byte_per_s = rate_at(subject, level, traffic);
    if (is_scalar(subject)) limits->scalar_flop_per_s = peak_at(subject, 0).flop_per_s;
    const double compute = ratio(row->flop_per_s.value, limits->roof_flop_per_s);
    const double nearest = ratio(subject->bytes, rate_at(subject, 0, traffic));
    const double feeding = ratio(subject->moving_bytes, limits->roof_byte_per_s);
    limits->share_of_roof = fmax(compute, fmax(nearest, feeding));
    if (limits->share_of_roof <= 0) return;
    limits->roof = compute >= limits->share_of_roof
                       ? "compute"
                       : machine_level_name(subject->machine, feeding >= nearest ? level : 0);
}

/* In the widths that it uses, and with no more fused multiply-adds than it has. */
static double arithmetic_share(const Subject *subject) {
    const double flops = subject->work[COUNT_SINGLE] + subject->work[COUNT_DOUBLE];
    const double operations_per_flop = 1 - ratio(subject->work[COUNT_FUSED], flops) / 2;
    double share = 0;
    for (CountKind width = COUNT_SCALAR; width <= COUNT_512_BITS; width++) {
        const WidthPeak peak = peak_at(subject, loop_width_bits(width));
        share += fmax(ratio(subject->work[width], peak.flop_per_s),
                      ratio(subject->work[width] * operations_per_flop, peak.operation_per_s));
    }
    return share;
}

static double issue_share(const Subject *subject) {
    return subject->work[COUNT_INSTRUCTIONS] * cost_s(subject, COST_INSTRUCTION) *
           subject->crowding;
}

/* A core makes only so many loads a second, however narrow they are. */
static double loads_share(const Subject *subject) {
    if (!subject->shape.has_flops) return 0;
    const double loads = fmin(subject->work[COUNT_LOADED] / access_bytes(subject),
                              subject->work[COUNT_INSTRUCTIONS]);
    return loads * cost_s(subject, COST_LOAD) * subject->crowding;
}

static double divides_share(const Subject *subject) {
    const bool is_single = subject->shape.precision == PRECISION_SINGLE;
    const double scalar_s = cost_s(subject, is_single ? COST_SINGLE_DIVIDE : COST_DOUBLE_DIVIDE);
    const double widest_s =
        cost_s(subject, is_single ? COST_SINGLE_VECTOR_DIVIDE : COST_DOUBLE_VECTOR_DIVIDE);
    const double lanes = access_bytes(subject) / lane_bytes(subject);
    return subject->work[COUNT_DIVIDES] * fmax(scalar_s / lanes, widest_s) * subject->crowding;
}

static double chain_share(const Subject *subject) {
    static const CoreCost costs[CHAIN_KINDS] = {[CHAIN_ADDS] = COST_DEPENDENT_ADD,
                                                [CHAIN_MULTIPLIES] = COST_DEPENDENT_MULTIPLY,
                                                [CHAIN_DIVIDES] = COST_DEPENDENT_DIVIDE,
                                                [CHAIN_RELOADS] = COST_STORE_TO_LOAD};
    const LoopFacts *facts = subject->facts;
    double iteration_s = 0;
    for (ChainStep step = 0; step < CHAIN_KINDS; step++)
        iteration_s += facts->chain[step] * cost_s(subject, costs[step]);
    const double alone =
        facts->entries > 0
            ? fmin(facts->work[COUNT_INSTRUCTIONS] / facts->entries / WINDOW_INSTRUCTIONS, 1)
            : 1;
    return unless_refuted(subject->iterations * iteration_s * alone);
}

static double latency_s(const MachineFacts *machine, unsigned level) {
    return (level < machine->cache_count ? machine->caches[level] : machine->memory).latency_ns /
           1e9;
}

/* For a line that no prefetcher foresees, with as many under way as the core can have. */
static double random_line_s(const Subject *subject, unsigned level) {
    const MachineFacts *machine = subject->machine;
    const double overlap = ratio(machine->memory.latency_ns, machine->cost_ns[COST_RANDOM_LOAD]);
    return fmax(ratio(line_bytes(machine), rate_at(subject, level, TRAFFIC_READ)),
                ratio(latency_s(machine, level), overlap));
}

/* A stride fetches bytes that it does not use, and prefetchers do not follow one across pages. */
static double stride_share(const Subject *subject, double byte_per_s) {
    const LoopFacts *facts = subject->facts;
    const double accesses =
        subject->bytes * loop_access_share(facts, ACCESS_STRIDED) / access_bytes(subject);
    const double fetched = fmin((double)facts->stride_bytes, line_bytes(subject->machine));
    const double streamed =
        ratio(subject->moving_bytes + accesses * (fetched - access_bytes(subject)), byte_per_s);
    /* A store may be to the line that was just loaded. */
    const double lines =
        accesses *
        ratio(fmax(facts->work[COUNT_LOADED], facts->work[COUNT_STORED]), loop_facts_bytes(facts));
    const double unforeseen =
        facts->stride_bytes >= PAGE_BYTES ? lines * random_line_s(subject, subject->level) : 0;
    return fmax(unless_refuted(streamed), unless_refuted(unforeseen));
}

/* Every byte passes through L1. What comes from further away is known only if the loop does not
   reuse its data. The probe's copies may bypass the caches on their way to memory, which ordinary
   stores do not, so there a store is taken to cost as much as a load. */
static void find_bandwidth(const Subject *subject, LoopLimits *limits) {
    const double loaded = subject->work[COUNT_LOADED];
    const double stored = subject->work[COUNT_STORED];
    double *share = &limits->shares[LIMIT_BANDWIDTH];
    *share = fmax(ratio(loaded, rate_at(subject, 0, TRAFFIC_READ)),
                  ratio(stored, rate_at(subject, 0, TRAFFIC_WRITE)));
    if (!is_scalar(subject)) *share = fmax(*share, loads_share(subject));
    limits->bandwidth_of = machine_level_name(subject->machine, 0);
    if (subject->level == 0 || limits->level_cause == LEVEL_BY_RATE) return;

    const bool copies = stored > loaded / 5 && subject->level < subject->machine->cache_count;
    const double rate = rate_at(subject, subject->level, copies ? TRAFFIC_COPY : TRAFFIC_READ);
    const double used = ratio(subject->moving_bytes, rate);
    const double strided = stride_share(subject, rate);
    const bool wastes_lines = strided > 2 * used;
    if ((wastes_lines ? strided : used) <= *share) return;
    *share = wastes_lines ? strided : used;
    limits->bandwidth_of = limits->data_from;
    limits->wastes_lines = wastes_lines;
}

/* Loads through one index, such as those of x, y and z, may share a line. */
static double indirect_lines(const Subject *subject) {
    enum { INDEX_BYTES = 4 };
    const LoopFacts *facts = subject->facts;
    const double indices =
        subject->bytes * loop_access_share(facts, ACCESS_UNIT_STRIDE) / INDEX_BYTES;
    return fmin(subject->bytes * loop_access_share(facts, ACCESS_INDIRECT) / lane_bytes(subject),
                fmax(indices, subject->iterations));
}

/* Each fetches a line from the level that holds the data that is reached indirectly. That is what
   is left of the footprint after the arrays that the nest streams through, such as the indices.
   If the loop mostly waits, and for memory, each load may instead need the one before; a cache's
   latency is too like the cost of a mispredicted branch to tell. */
static double indirect_share(const Subject *subject) {
    const MachineFacts *machine = subject->machine;
    const LoopFacts *facts = subject->facts;
    const double streamed =
        ratio(loop_facts_bytes(facts), facts->iterations) * subject->nest_trips *
        (loop_access_share(facts, ACCESS_UNIT_STRIDE) + loop_access_share(facts, ACCESS_STRIDED));
    const double footprint = (double)facts->footprint_bytes;
    const double scattered = fmax(footprint - streamed, LEAST_SCATTERED * footprint);
    const unsigned level = machine_holding_level(machine, scattered, subject->threads);
    if (level == 0 || level > subject->level) return 0;
    const double loads = indirect_lines(subject);
    const double share = unless_refuted(loads * random_line_s(subject, level));
    const double issue = issue_share(subject);
    const bool is_stalled = level == machine->cache_count && issue > 0 && issue < STALLED;
    return is_stalled ? fmax(share, unless_refuted(loads * latency_s(machine, level))) : share;
}

static void find_shares(const Subject *subject, LoopLimits *limits) {
    const double widest = peak_at(subject, ANY_WIDTH).flop_per_s;
    if (subject->shape.has_flops &&
        widest > 1.4 * peak_at(subject, subject->shape.vector_bits).flop_per_s)
        limits->wider_bits = machine_vector_bits(subject->machine);
    double *shares = limits->shares;
    shares[LIMIT_ARITHMETIC] = arithmetic_share(subject);
    if (is_scalar(subject) && limits->wider_bits) {
        shares[LIMIT_SCALAR] =
            fmax(shares[LIMIT_ARITHMETIC], fmax(loads_share(subject), issue_share(subject)));
        shares[LIMIT_ARITHMETIC] =
            ratio(subject->work[COUNT_SINGLE] + subject->work[COUNT_DOUBLE], widest);
    }
    shares[LIMIT_DIVIDES] = divides_share(subject);
    shares[LIMIT_CHAIN] = chain_share(subject);
    shares[LIMIT_INDIRECT] = indirect_share(subject);
    find_bandwidth(subject, limits);
    for (Limit limit = 0; limit < LIMIT_KINDS; limit++) shares[limit] = fmin(shares[limit], 1);
}

static Limit choose_limit(const Subject *subject, const LoopLimits *limits) {
    const bool is_far = limits->bandwidth_of != machine_level_name(subject->machine, 0);
    Limit best = LIMIT_ARITHMETIC;
    double most = 0;
    for (Limit limit = 0; limit < LIMIT_KINDS; limit++) {
        double weight = limits->shares[limit];
        if (limit == LIMIT_INDIRECT || (limit == LIMIT_BANDWIDTH && is_far))
            weight *= limits->shares[LIMIT_ARITHMETIC] >= NEAR_PEAK ? 0 : TRAFFIC_WEIGHT;
        if (limits->shares[limit] >= MOST_OF_THE_TIME) weight += 1;
        if (weight <= most) continue;
        most = weight;
        best = limit;
    }
    return best;
}

static Doubt doubt_about(const Subject *subject, const LoopRow *row, const LoopLimits *limits) {
    const double *work = subject->facts->work;
    if (work[COUNT_UNCOUNTED] > loop_facts_flops(subject->facts) / 10)
        return DOUBT_OTHER_ARITHMETIC;
    if (!limits->roof) return row->flops.value > 0 ? DOUBT_WIDE_INTERVAL : DOUBT_NO_WORK;
    if (loop_rate_margin(row) > WIDEST_MARGIN) return DOUBT_WIDE_INTERVAL;
    if (row->self.by_state[STATE_KERNEL] > MOST_KERNEL_SHARE * row->self.seconds)
        return DOUBT_KERNEL;
    return limits->shares[limits->limit] < MOST_OF_THE_TIME ? DOUBT_UNEXPLAINED : DOUBT_NONE;
}

LoopLimits loop_limits(const Profile *profile, const LoopRow *row, const MachineFacts *machine) {
    LoopLimits limits = {.threads = row->context.threads};
    if (!row->is_measured || !machine) {
        limits.doubt = row->is_measured ? DOUBT_NO_MACHINE : DOUBT_NOT_MEASURED;
        return limits;
    }
    Subject subject = subject_of(profile, row, machine);
    limits.level_cause = find_level(&subject, row);
    if (limits.level_cause) limits.data_from = machine_level_name(machine, subject.level);
    limits.threads = subject.threads;
    subject.crowding =
        ratio(machine_width_peak(machine, subject.shape.precision, ANY_WIDTH, 1).flop_per_s,
              peak_at(&subject, ANY_WIDTH).flop_per_s);
    find_roof(&subject, row, &limits);
    find_shares(&subject, &limits);
    limits.limit = choose_limit(&subject, &limits);
    limits.doubt = doubt_about(&subject, row, &limits);
    /* Most code without flops is bookkeeping, which these limits do not describe. */
    if (row->flops.value <= 0 && limits.doubt) {
        limits.roof = NULL;
        if (limits.doubt != DOUBT_OTHER_ARITHMETIC) limits.doubt = DOUBT_NO_WORK;
    }
    return limits;
}

GPtrArray *loops_on_roofline(const Loops *loops, const Selection *selection,
                             const MachineFacts *machine, const RowOptions *options,
                             Omitted *omitted) {
    RowOptions unlimited = *options;
    unlimited.min_share = 0;
    unlimited.max_rows = 0;
    g_autoptr(GPtrArray) all = loops_choose(loops, selection, &unlimited, omitted);
    GPtrArray *placed = g_ptr_array_new();
    *omitted = (Omitted){0};
    for (unsigned i = 0; i < all->len; i++) {
        LoopRow *row = all->pdata[i];
        if (!loop_limits(selection->profile, row, machine).roof) continue;
        if (row->self.seconds >= options->min_share * selection->population.tally.seconds &&
            (!options->max_rows || placed->len < options->max_rows)) {
            g_ptr_array_add(placed, row);
        } else {
            omitted->count++;
            tally_add(&omitted->tally, &row->self);
        }
    }
    return placed;
}
