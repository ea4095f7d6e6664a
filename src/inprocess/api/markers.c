#include "inprocess/api/markers.h"

#include "base/cpu.h"
#include "inprocess/api/flopwatch.h"
#include "inprocess/api/names.h"
#include "inprocess/api/sinks.h"

#include <stdatomic.h>

_Static_assert(sizeof(OpenRegion) <= sizeof(fw_region), "programs give it no more room");

static inline const RegionSink *sink_at(unsigned which) {
    return atomic_load_explicit(&sinks[which], memory_order_acquire);
}

static __attribute__((noinline)) void begin_in_each(OpenRegion *region, const Name *name) {
    uint64_t *begun[SINK_COUNT];
    for (unsigned i = 0; i < SINK_COUNT; i++)
        begun[i] = name && sink_at(i) ? sink_at(i)->begin(name->id, region) : NULL;
    const uint64_t now = cpu_ticks();
    region->opener = OPEN_IN_EACH;
    region->start = now;
    for (unsigned i = 0; i < SINK_COUNT; i++)
        if ((region->begun[i] = begun[i])) *begun[i] = now;
}

static __attribute__((noinline)) void end_in_each(OpenRegion *region, uint64_t flops,
                                                  uint64_t bytes, uint64_t now) {
    for (unsigned i = 0; i < SINK_COUNT; i++)
        if (region->begun[i]) sink_at(i)->end(region->begun[i], region->start, now, flops, bytes);
}

inline __attribute__((always_inline)) void region_begin(OpenRegion *region, const Name *name) {
    const RegionSink *sink = atomic_load_explicit(&only_sink, memory_order_acquire);
    if (!sink || !name) {
        begin_in_each(region, name);
        return;
    }
    region->opener = (uintptr_t)sink;
    uint64_t *begun = region->begun[0] = sink->begin(name->id, region);
    region->start = cpu_ticks();
    if (begun) *begun = region->start;
}

static inline void end_at(OpenRegion *region, uint64_t flops, uint64_t bytes, uint64_t now) {
    const uintptr_t opener = region->opener;
    region->opener = 0;
    if (opener == OPEN_IN_EACH)
        end_in_each(region, flops, bytes, now);
    else if (opener && region->begun[0])
        ((const RegionSink *)opener)->end(region->begun[0], region->start, now, flops, bytes);
}

uint64_t region_end(OpenRegion *region, uint64_t flops, uint64_t bytes) {
    const uint64_t now = cpu_ticks();
    end_at(region, flops, bytes, now);
    return now > region->start ? now - region->start : 0;
}

static __attribute__((noinline)) void begin_by_name(fw_region *region, const void **site, int level,
                                                    const char *group, const char *name) {
    const Name *found = name_for(REGION_TIMED, level, group, name);
    if (site) __atomic_store_n(site, found, __ATOMIC_RELEASE);
    region_begin((OpenRegion *)region, found);
}

void fw_begin_at(fw_region *region, const void **site, int level, const char *group,
                 const char *name) {
    const Name *known = site ? __atomic_load_n(site, __ATOMIC_ACQUIRE) : NULL;
    if (known)
        region_begin((OpenRegion *)region, known);
    else
        begin_by_name(region, site, level, group, name);
}

void(fw_begin)(fw_region *region, uint32_t category, int level, const char *group,
               const char *name) {
    region->is_open = false;
    if (fw_is_recording_(category)) begin_by_name(region, NULL, level, group, name);
}

void fw_end(fw_region *region, uint64_t flops, uint64_t bytes) {
    if (region->is_open) end_at((OpenRegion *)region, flops, bytes, cpu_ticks());
}

static void add(const Name *name, uint64_t start, uint64_t finish, uint64_t flops, uint64_t bytes) {
    for (unsigned i = 0; i < SINK_COUNT; i++)
        if (sink_at(i)) sink_at(i)->add(name->id, start, finish, flops, bytes);
}

void(fw_add_region)(uint32_t category, int level, const char *group, const char *name,
                    int64_t start_ns, int64_t end_ns, uint64_t flops, uint64_t bytes) {
    if (fw_is_recording_(category))
        add(name_for(REGION_ADDED, level, group, name), (uint64_t)start_ns, (uint64_t)end_ns, flops,
            bytes);
}

void(fw_instant)(uint32_t category, const char *group, const char *name, uint64_t value) {
    if (!fw_is_recording_(category)) return;
    const uint64_t now = cpu_ticks();
    add(name_for(REGION_INSTANT, 0, group, name), now, now, value, 0);
}

/* The quickest of a few batches, since the first touches new pages. */
void markers_measure(void) {
    enum { BATCHES = 4, PAIRS = 32 };
    uint64_t pair = UINT64_MAX;
    uint64_t floor = UINT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t inside = 0;
        const uint64_t start = cpu_ticks();
        for (int i = 0; i < PAIRS; i++) {
            OpenRegion region;
            region_begin(&region, name_at(CALIBRATION_NAME));
            inside += region_end(&region, 0, 0);
        }
        const uint64_t took = cpu_ticks() - start;
        if (took / PAIRS < pair) pair = took / PAIRS;
        if (inside / PAIRS < floor) floor = inside / PAIRS;
    }
    for (unsigned i = 0; i < SINK_COUNT; i++)
        if (sink_at(i)) sink_at(i)->set_cost(pair, floor);
}
