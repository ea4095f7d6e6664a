/* The JSON may come from anybody's recording, so every figure is held to a range in which the
   arithmetic on it stays finite. */
#include "machine/machine.h"

#include <string.h>

#define MOST_BYTES 1e15
#define MOST_CPUS 65535

/* Each function notes the key of the first bad value in *bad, and carries on. */
typedef const char *BadKey;

static void require(bool is_good, const char *key, BadKey *bad) {
    if (!is_good && !*bad) *bad = key;
}

/* With a `low` of 0, the figure may be null. */
static double number(const json_t *object, const char *key, double low, double high, BadKey *bad) {
    const json_t *value = json_object_get(object, key);
    const double figure = json_number_value(value);
    const bool is_good =
        (json_is_number(value) || json_is_null(value)) && figure >= low && figure <= high;
    require(is_good, key, bad);
    return is_good ? figure : low;
}

static double rate(const json_t *object, const char *key, BadKey *bad) {
    return 1e9 * number(object, key, 1e-9, 1e12, bad);
}

static void text(const json_t *object, const char *key, char *into, size_t room, BadKey *bad) {
    const char *value = json_string_value(json_object_get(object, key));
    require(value && strlen(value) < room, key, bad);
    if (value) g_strlcpy(into, value, room);
}

static int choice(const json_t *object, const char *key, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (g_strcmp0(json_string_value(json_object_get(object, key)), names[i]) == 0) return i;
    return -1;
}

static const json_t *rows(const json_t *object, const char *key, size_t least, size_t most,
                          BadKey *bad) {
    const json_t *array = json_object_get(object, key);
    const bool is_good =
        json_is_array(array) && json_array_size(array) >= least && json_array_size(array) <= most;
    require(is_good, key, bad);
    return is_good ? array : NULL;
}

static uint64_t size_after(const json_t *row, uint64_t *previous, BadKey *bad) {
    return *previous = (uint64_t)number(row, "bytes", (double)*previous + 1, MOST_BYTES, bad);
}

static unsigned read_latencies(const json_t *curve, LatencyPoint *points, BadKey *bad) {
    uint64_t previous = 0;
    for (size_t i = 0; i < json_array_size(curve); i++) {
        const json_t *row = json_array_get(curve, i);
        points[i].bytes = size_after(row, &previous, bad);
        points[i].ns = number(row, "latency_ns", 1e-3, 1e9, bad);
    }
    return (unsigned)json_array_size(curve);
}

static void read_bandwidths(const json_t *array, BandwidthCurve *curve, BadKey *bad) {
    uint64_t previous = 0;
    curve->count = (unsigned)json_array_size(array);
    for (unsigned i = 0; i < curve->count; i++) {
        const json_t *row = json_array_get(array, i);
        curve->points[i].bytes = size_after(row, &previous, bad);
        for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
            curve->points[i].byte_per_s[traffic] =
                rate(json_object_get(row, "gbyte_per_s"), traffic_names[traffic], bad);
    }
}

static void read_curves(const json_t *curves, MachineFacts *machine, BadKey *bad) {
    machine->latency_count =
        read_latencies(rows(curves, "latency", 2, MAX_LATENCY_POINTS, bad), machine->latency, bad);
    machine->line_count =
        read_latencies(rows(curves, "line", 0, MAX_LINE_POINTS, bad), machine->line, bad);
    for (int core_set = 0; core_set < CORE_SET_COUNT; core_set++)
        read_bandwidths(rows(json_object_get(curves, "bandwidth"), core_set_names[core_set], 1,
                             MAX_BANDWIDTH_POINTS, bad),
                        &machine->bandwidth[core_set], bad);
}

/* A later release may measure more mixes and precisions; those are passed over. */
static void read_peaks(const json_t *array, MachineFacts *machine, BadKey *bad) {
    bool has_roof[PRECISION_COUNT] = {false};
    for (size_t i = 0; i < json_array_size(array) && machine->peak_count < MAX_PEAKS; i++) {
        const json_t *row = json_array_get(array, i);
        const int mix = choice(row, "mix", mix_names);
        const int precision = choice(row, "precision", precision_names);
        if (mix < 0 || precision < 0) continue;
        Peak *peak = &machine->peaks[machine->peak_count++];
        *peak = (Peak){.mix = (Mix)mix, .precision = (Precision)precision};
        text(row, "instructions", peak->instructions, sizeof peak->instructions, bad);
        for (int core_set = 0; core_set < CORE_SET_COUNT; core_set++)
            peak->flop_per_s[core_set] =
                rate(json_object_get(row, "gflop_per_s"), core_set_names[core_set], bad);
        has_roof[precision] |= mix != MIX_FMA_ADD;
    }
    require(has_roof[PRECISION_SINGLE] && has_roof[PRECISION_DOUBLE], "peaks", bad);
}

/* Any of them may be missing. */
static void read_costs(const json_t *costs, MachineFacts *machine, BadKey *bad) {
    for (CoreCost cost = 0; cost < COST_COUNT; cost++) {
        const json_t *value = json_object_get(costs, cost_names[cost]);
        if (value && !json_is_null(value))
            machine->cost_ns[cost] = number(costs, cost_names[cost], 1e-6, 1e9, bad);
    }
}

static void read_reported(const json_t *object, MachineFacts *machine, BadKey *bad) {
    const json_t *caches = rows(object, "caches", 0, MAX_CACHES, bad);
    for (size_t i = 0; i < json_array_size(caches); i++) {
        const json_t *row = json_array_get(caches, i);
        machine->reported[i].bytes = (uint64_t)number(row, "reported_bytes", 0, MOST_BYTES, bad);
        machine->reported[i].instances = (unsigned)number(row, "instances", 0, MOST_CPUS, bad);
    }
    machine->reported_line_bytes =
        (unsigned)number(json_object_get(object, "line"), "reported_bytes", 0, G_MAXINT, bad);
    machine->threads = (unsigned)number(object, "threads", 1, MOST_CPUS, bad);
    machine->cores = (unsigned)number(object, "cores", machine->threads, MOST_CPUS, bad);
    machine->hardware_threads = (unsigned)number(object, "hardware_threads", 1, MOST_CPUS, bad);
}

bool machine_from_json(const json_t *object, MachineFacts *machine, GError **error) {
    BadKey bad = NULL;
    *machine = (MachineFacts){0};
    if (number(object, "version", 1, G_MAXINT, &bad) > MACHINE_JSON_VERSION)
        return fail(error, "the machine was measured by a newer flopwatch; upgrade this one");
    text(object, "cpu", machine->cpu, sizeof machine->cpu, &bad);
    text(object, "measured_at", machine->measured_at, sizeof machine->measured_at, &bad);
    machine->elapsed_s = number(object, "elapsed_s", 0, 1e9, &bad);
    machine->cpu_share = number(object, "cpu_share", 0, 1, &bad);
    read_reported(object, machine, &bad);
    read_peaks(json_object_get(object, "peaks"), machine, &bad);
    read_costs(json_object_get(object, "costs_ns"), machine, &bad);
    read_curves(json_object_get(object, "curves"), machine, &bad);
    if (bad) {
        *machine = (MachineFacts){0};
        return fail(error,
                    "the machine's \"%s\" is missing or impossible; `flopwatch machine` measures "
                    "it again",
                    bad);
    }
    machine_interpret(machine);
    return true;
}
