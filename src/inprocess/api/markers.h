/* Regions and instants. The clock is read last on the way in, and first on the way out. */
#pragma once

#include "inprocess/api/names.h"
#include "inprocess/api/sinks.h"

enum { OPEN_IN_EACH = 1 };

/* What an fw_region holds. */
typedef struct __attribute__((may_alias)) {
    uint64_t opener; /* 0 if closed; the only sink, which has begun[0]; or OPEN_IN_EACH */
    uint64_t start;
    uint64_t *begun[SINK_COUNT];
} OpenRegion;

void region_begin(OpenRegion *region, const Name *name);
/* Returns its ticks. */
uint64_t region_end(OpenRegion *region, uint64_t flops, uint64_t bytes);
void markers_measure(void);
