/* Where the measurement and the report disagree, and what else a reader should not trust. */
#include "machine/machine.h"

#define SIZE_TOLERANCE 1.25
#define LEAST_CPU_SHARE 0.9

char *describe_size(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++) value /= 1024;
    return g_strdup_printf("%.3g %s", value, units[unit]);
}

bool machine_cache_disagrees(const MachineFacts *machine, unsigned index) {
    const MemoryLevel *cache = &machine->caches[index];
    const double reported = (double)machine->reported[index].bytes;
    return cache->bytes && reported > 0 &&
           (reported > SIZE_TOLERANCE * (double)cache->bytes_high ||
            reported < (double)cache->bytes_low / SIZE_TOLERANCE);
}

static char *doubt_about_cache(const MachineFacts *machine, unsigned index) {
    const uint64_t measured_bytes = machine->caches[index].bytes;
    const uint64_t reported_bytes = machine->reported[index].bytes;
    g_autofree char *measured = describe_size(measured_bytes);
    g_autofree char *reported = describe_size(reported_bytes);
    if (!measured_bytes && reported_bytes)
        return g_strdup_printf("L%u is reported as %s, but the latency has no clear step for it.",
                               index + 1, reported);
    if (measured_bytes && !reported_bytes && machine->reported[0].bytes)
        return g_strdup_printf("No L%u is reported. The step at %s may be a hidden cache, or the "
                               "reach of a TLB.",
                               index + 1, measured);
    if (!machine_cache_disagrees(machine, index)) return NULL;
    return g_strdup_printf("L%u acts like %s, but is reported as %s. %s", index + 1, measured,
                           reported,
                           measured_bytes < reported_bytes
                               ? "Other programs or virtual machines may hold the rest; size your "
                                 "blocks for the measured figure."
                               : "A hypervisor may describe another CPU than the one it runs on.");
}

bool machine_was_busy(const MachineFacts *machine) {
    return machine->cpu_share < LEAST_CPU_SHARE;
}

GPtrArray *machine_warnings(const MachineFacts *machine) {
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    if (machine_was_busy(machine))
        g_ptr_array_add(warnings, g_strdup_printf("The probe had only %.0f%% of a CPU's time, so "
                                                  "its figures may be low. Measure again when the "
                                                  "machine is idle.",
                                                  100 * machine->cpu_share));
    for (unsigned i = 0; i < machine->cache_count; i++) {
        char *doubt = doubt_about_cache(machine, i);
        if (doubt) g_ptr_array_add(warnings, doubt);
    }
    if (machine->line_bytes && machine->reported_line_bytes &&
        machine->line_bytes != machine->reported_line_bytes)
        g_ptr_array_add(warnings,
                        g_strdup_printf("A line acts like %u bytes, but is reported as "
                                        "%u. A prefetcher may fetch lines in pairs.",
                                        machine->line_bytes, machine->reported_line_bytes));
    if (machine->memory.latency_ns == 0)
        g_ptr_array_add(warnings, g_strdup("The working sets never outgrew the caches, so memory "
                                           "was not measured. Allow the probe more memory."));
    if (machine->threads < machine->cores)
        g_ptr_array_add(
            warnings, g_strdup_printf("The affinity mask or CPU quota allowed %u of the %u cores. "
                                      "Roofs for more threads are extrapolated.",
                                      machine->threads, machine->cores));
    return warnings;
}
