#include "machine/machine.h"

static json_t *count_or_null(uint64_t count) {
    return count ? json_integer((json_int_t)count) : json_null();
}

static json_t *figure_or_null(double figure) {
    return figure > 0 ? json_real(figure) : json_null();
}

static json_t *bandwidth_json(const BandwidthPoint *point) {
    if (!point->bytes) return json_null();
    json_t *rates = json_object();
    for (int i = 0; i < TRAFFIC_COUNT; i++)
        json_object_set_new(rates, traffic_names[i], figure_or_null(point->byte_per_s[i] / 1e9));
    return json_pack("{so so}", "bytes", count_or_null(point->bytes), "gbyte_per_s", rates);
}

static json_t *by_core_set(json_t *one_core, json_t *all_cores) {
    return json_pack("{so so}", core_set_names[ONE_CORE], one_core, core_set_names[ALL_CORES],
                     all_cores);
}

static json_t *speeds_json(const MemoryLevel *level) {
    return json_pack("{so so}", "latency_ns", figure_or_null(level->latency_ns), "bandwidth",
                     by_core_set(bandwidth_json(&level->bandwidth[ONE_CORE]),
                                 bandwidth_json(&level->bandwidth[ALL_CORES])));
}

static json_t *caches_json(const MachineFacts *machine) {
    json_t *rows = json_array();
    for (unsigned i = 0; i < machine->cache_count; i++) {
        const MemoryLevel *cache = &machine->caches[i];
        json_t *row = json_pack("{si}", "level", (int)i + 1);
        json_object_set_new(row, "measured_bytes", count_or_null(cache->bytes));
        json_object_set_new(row, "measured_bytes_low", count_or_null(cache->bytes_low));
        json_object_set_new(row, "measured_bytes_high", count_or_null(cache->bytes_high));
        json_object_set_new(row, "reported_bytes", count_or_null(machine->reported[i].bytes));
        json_object_set_new(row, "instances", count_or_null(machine->reported[i].instances));
        json_object_set_new(row, "disagrees", json_boolean(machine_cache_disagrees(machine, i)));
        json_object_update_new(row, speeds_json(cache));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *peaks_json(const MachineFacts *machine) {
    json_t *rows = json_array();
    for (const Peak *peak = machine->peaks; peak < machine->peaks + machine->peak_count; peak++)
        json_array_append_new(
            rows, json_pack("{ss ss ss so}", "instructions", peak->instructions, "mix",
                            mix_names[peak->mix], "precision", precision_names[peak->precision],
                            "gflop_per_s",
                            by_core_set(figure_or_null(peak->flop_per_s[ONE_CORE] / 1e9),
                                        figure_or_null(peak->flop_per_s[ALL_CORES] / 1e9))));
    return rows;
}

static json_t *costs_json(const MachineFacts *machine) {
    json_t *costs = json_object();
    for (CoreCost cost = 0; cost < COST_COUNT; cost++)
        json_object_set_new(costs, cost_names[cost], figure_or_null(machine->cost_ns[cost]));
    return costs;
}

static json_t *latency_curve_json(const LatencyPoint *points, unsigned count) {
    json_t *rows = json_array();
    for (const LatencyPoint *point = points; point < points + count; point++)
        json_array_append_new(rows, json_pack("{so sf}", "bytes", count_or_null(point->bytes),
                                              "latency_ns", point->ns));
    return rows;
}

static json_t *bandwidth_curve_json(const BandwidthCurve *curve) {
    json_t *rows = json_array();
    for (unsigned i = 0; i < curve->count; i++)
        json_array_append_new(rows, bandwidth_json(&curve->points[i]));
    return rows;
}

static json_t *curves_json(const MachineFacts *machine) {
    return json_pack("{so so so}", "latency",
                     latency_curve_json(machine->latency, machine->latency_count), "line",
                     latency_curve_json(machine->line, machine->line_count), "bandwidth",
                     by_core_set(bandwidth_curve_json(&machine->bandwidth[ONE_CORE]),
                                 bandwidth_curve_json(&machine->bandwidth[ALL_CORES])));
}

static json_t *warnings_json(const MachineFacts *machine) {
    g_autoptr(GPtrArray) warnings = machine_warnings(machine);
    json_t *rows = json_array();
    for (unsigned i = 0; i < warnings->len; i++)
        json_array_append_new(rows, json_string(warnings->pdata[i]));
    return rows;
}

json_t *machine_to_json(const MachineFacts *machine) {
    json_t *object = json_pack("{si ss ss si si si sf sf}", "version", MACHINE_JSON_VERSION, "cpu",
                               machine->cpu, "measured_at", machine->measured_at, "cores",
                               (int)machine->cores, "hardware_threads",
                               (int)machine->hardware_threads, "threads", (int)machine->threads,
                               "elapsed_s", machine->elapsed_s, "cpu_share", machine->cpu_share);
    json_object_set_new(object, "caches", caches_json(machine));
    json_object_set_new(object, "memory", speeds_json(&machine->memory));
    json_object_set_new(object, "line",
                        json_pack("{so so}", "measured_bytes", count_or_null(machine->line_bytes),
                                  "reported_bytes", count_or_null(machine->reported_line_bytes)));
    json_object_set_new(object, "peaks", peaks_json(machine));
    if (machine_has_costs(machine)) json_object_set_new(object, "costs_ns", costs_json(machine));
    json_object_set_new(object, "warnings", warnings_json(machine));
    json_object_set_new(object, "curves", curves_json(machine));
    return object;
}
