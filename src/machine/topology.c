#include "machine/topology.h"

#include <hwloc.h>

static GArray *choose_cpus(hwloc_topology_t topology, unsigned most_threads) {
    GArray *cpus = ARRAY_OF(unsigned);
    hwloc_bitmap_t left = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology));
    hwloc_bitmap_t mask = hwloc_bitmap_alloc();
    if (hwloc_get_cpubind(topology, mask, HWLOC_CPUBIND_THREAD) == 0)
        hwloc_bitmap_and(left, left, mask);
    while (cpus->len < most_threads && !hwloc_bitmap_iszero(left)) {
        const unsigned cpu = (unsigned)hwloc_bitmap_first(left);
        hwloc_bitmap_clr(left, cpu);
        hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology, cpu);
        if (!unit) continue;
        g_array_append_val(cpus, cpu);
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, unit);
        if (core) hwloc_bitmap_andnot(left, left, core->cpuset);
    }
    hwloc_bitmap_free(mask);
    hwloc_bitmap_free(left);
    return cpus;
}

/* Sizes are those above the first CPU, where the latency curve is taken. */
static void read_caches(hwloc_topology_t topology, const GArray *cpus, MachineFacts *machine) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < cpus->len; i++) {
        hwloc_obj_t above = hwloc_get_pu_obj_by_os_index(topology, *AT(cpus, unsigned, i));
        for (; above; above = above->parent) {
            if (!hwloc_obj_type_is_dcache(above->type) || !g_hash_table_add(seen, above)) continue;
            const unsigned level = (unsigned)(above->type - HWLOC_OBJ_L1CACHE);
            machine->reported[level].instances++;
            if (i == 0) machine->reported[level].bytes = above->attr->cache.size;
            if (i == 0 && level == 0) machine->reported_line_bytes = above->attr->cache.linesize;
        }
    }
}

GArray *topology_read(MachineFacts *machine, unsigned most_threads, GError **error) {
    hwloc_topology_t topology = NULL;
    g_autoptr(GArray) cpus = NULL;
    if (hwloc_topology_init(&topology) == 0 &&
        hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0 &&
        hwloc_topology_load(topology) == 0) {
        cpus = choose_cpus(topology, most_threads);
        read_caches(topology, cpus, machine);
        const int cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);
        machine->hardware_threads = (unsigned)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
        machine->threads = cpus->len;
        machine->cores = cores > 0 ? MAX((unsigned)cores, cpus->len) : machine->hardware_threads;
    }
    if (topology) hwloc_topology_destroy(topology);
    if (cpus && cpus->len) return g_steal_pointer(&cpus);
    fail(error, "hwloc finds no CPU to run on; check that /sys is mounted, and unset any HWLOC_ "
                "variables");
    return NULL;
}
