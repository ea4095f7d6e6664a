/* How libflopwatch hands regions to whatever keeps them: its own ledger, or that of the runtime
   under `flopwatch run`. The two may come from different releases, so add to the end of RegionSink,
   and change nothing that is there. Times are cpu_ticks unless they are named ns. */
#pragma once

#include "abi/regions.h"

typedef struct {
    uint64_t size; /* of this struct */
    /* Ids count up from CALIBRATION_NAME. This and set_counter are called under one lock. */
    void (*define)(uint32_t id, RegionKind kind, int32_t level, const char *group,
                   const char *name);
    /* Returns where the caller must store the region's start, or NULL. `holder` is the address of
       the program's variable. */
    uint64_t *(*begin)(uint32_t name, const void *holder);
    void (*end)(uint64_t *begun, uint64_t start, uint64_t end, uint64_t flops, uint64_t bytes);
    /* An added region, or an instant whose value is `flops`. */
    void (*add)(uint32_t name, uint64_t start, uint64_t end, uint64_t flops, uint64_t bytes);
    void (*set_counter)(uint32_t name, int64_t integer, uint64_t real_bits);
    /* What a pair of markers adds to the region around it, and what an empty region measures. */
    void (*set_cost)(uint64_t pair_ticks, uint64_t floor_ticks);
    void (*reset)(void);
} RegionSink;

/* The runtime defines this. NULL if it records no regions. Released libraries use this name. */
__attribute__((visibility("default"))) const RegionSink *flopwatch_open_region_book(void);
