#include "present/text/machine.h"

#include <inttypes.h>

static void print_latencies(FILE *file, const char *name, const LatencyPoint *points,
                            unsigned count) {
    for (const LatencyPoint *point = points; point < points + count; point++)
        fprintf(file, "%s,chase,1,%" PRIu64 ",%g,ns\n", name, point->bytes, point->ns);
}

static void print_core_set(FILE *file, const MachineFacts *machine, CoreSet core_set) {
    const unsigned threads = core_set == ALL_CORES ? machine->threads : 1;
    const BandwidthCurve *curve = &machine->bandwidth[core_set];
    for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
        for (unsigned i = 0; i < curve->count; i++)
            fprintf(file, "bandwidth,%s,%u,%" PRIu64 ",%g,GB/s\n", traffic_names[traffic], threads,
                    curve->points[i].bytes, curve->points[i].byte_per_s[traffic] / 1e9);
    for (const Peak *peak = machine->peaks; peak < machine->peaks + machine->peak_count; peak++) {
        /* The name may come from a file, and must not end the field or start a formula. */
        g_autofree char *name =
            g_strcanon(g_strdup(peak->instructions), G_CSET_a_2_z G_CSET_DIGITS, '_');
        fprintf(file, "peak,%s %s %s,%u,,%g,GFLOP/s\n", name, mix_names[peak->mix],
                precision_names[peak->precision], threads, peak->flop_per_s[core_set] / 1e9);
    }
}

void machine_print_csv(const MachineFacts *machine, FILE *file) {
    fputs("quantity,kernel,threads,bytes,value,unit\n", file);
    print_latencies(file, "latency", machine->latency, machine->latency_count);
    print_latencies(file, "line", machine->line, machine->line_count);
    print_core_set(file, machine, ONE_CORE);
    if (machine->threads > 1) print_core_set(file, machine, ALL_CORES);
    for (CoreCost cost = 0; cost < COST_COUNT; cost++)
        if (machine->cost_ns[cost] > 0)
            fprintf(file, "cost,%s,1,,%g,ns\n", cost_names[cost], machine->cost_ns[cost]);
}
