#include "inprocess/api/sinks.h"

#include "inprocess/api/flopwatch.h"
#include "inprocess/api/lock.h"

#include <stdatomic.h>
#include <stddef.h>

uint32_t fw_recorded_categories;
const RegionSink *_Atomic sinks[SINK_COUNT];
const RegionSink *_Atomic only_sink;

static _Atomic uint32_t categories = FW_CATEGORY_ALL;
static _Atomic bool is_enabled = true;

bool library_wants(uint32_t category) {
    return is_enabled && category & categories;
}

static void update_gate(void) {
    const bool is_recording = is_enabled && (sinks[SINK_OF_PROFILER] || sinks[SINK_OF_LIBRARY]);
    __atomic_store_n(&fw_recorded_categories, is_recording ? categories : 0, __ATOMIC_RELEASE);
}

void sinks_add(unsigned which, const RegionSink *sink) {
    sinks[which] = sink;
    only_sink = sinks[SINK_OF_PROFILER] && sinks[SINK_OF_LIBRARY] ? NULL : sink;
}

void sinks_start_recording(void) {
    update_gate();
}

static void set_enabled(bool wanted) {
    library_lock();
    is_enabled = wanted;
    update_gate();
    library_unlock();
}

void fw_enable(void) {
    set_enabled(true);
}

void fw_disable(void) {
    set_enabled(false);
}

uint32_t fw_set_categories(uint32_t mask) {
    library_lock();
    const uint32_t before = atomic_exchange(&categories, mask);
    update_gate();
    library_unlock();
    return before;
}
