/* Regions that keep totals of their own. */
#include "inprocess/api/clock.h"
#include "inprocess/api/flopwatch.h"
#include "inprocess/api/markers.h"
#include "inprocess/api/names.h"
#include "inprocess/api/sinks.h"

#include <errno.h>
#include <stdlib.h>

struct fw_event {
    const Name *name;
    uint32_t category;
    uint64_t flops, bytes;
    _Atomic uint64_t calls, ticks;
};

fw_event *(fw_event_new)(uint32_t category, const char *group, const char *name, uint64_t flops,
                         uint64_t bytes) {
    const int before = errno;
    fw_event *event = malloc(sizeof *event);
    errno = before;
    if (event)
        *event = (fw_event){name_for(REGION_TIMED, 0, group, name), category, flops, bytes, 0, 0};
    return event;
}

void fw_event_free(fw_event *event) {
    free(event);
}

void fw_event_begin(fw_event *event, fw_region *region) {
    region->is_open = false;
    if (event && library_wants(event->category)) region_begin((OpenRegion *)region, event->name);
}

void fw_event_end(fw_event *event, fw_region *region) {
    if (!event || !region->is_open) return;
    event->ticks += region_end((OpenRegion *)region, event->flops, event->bytes);
    event->calls++;
}

uint64_t fw_event_calls(const fw_event *event) {
    return event ? event->calls : 0;
}

double fw_event_seconds(const fw_event *event) {
    return event ? (double)((long double)event->ticks * library_ns_per_tick() / 1e9L) : 0;
}

double fw_event_mflops(const fw_event *event) {
    const double seconds = fw_event_seconds(event);
    return event && seconds > 0 ? (double)event->calls * (double)event->flops / seconds / 1e6 : 0;
}
