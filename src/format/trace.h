/* The entries of a trace block; docs/recording-format.md specifies them. */
#pragma once

#include "abi/regions.h"
#include "format/fields.h"

#include <stdbool.h>

typedef struct {
    uint64_t flops, bytes;
} TracedWork;

typedef struct {
    const uint8_t *next, *end;
    uint64_t last_end;   /* 0 at the start of a block */
    TracedWork *work;    /* for each node */
    uint32_t node_count; /* one more than the highest number */
} TraceCursor;

/* False at the end, or at an entry that makes no sense, where `next` stays. */
static inline bool trace_next(TraceCursor *cursor, TraceEntry *entry) {
    const uint8_t *at = cursor->next;
    uint64_t head = 0;
    uint64_t gap = 0;
    uint64_t length = 0;
    if (!number_decode(&at, cursor->end, &head) || head >> ENTRY_FLAG_BITS >= cursor->node_count ||
        !number_decode(&at, cursor->end, &gap) || !number_decode(&at, cursor->end, &length))
        return false;
    TracedWork *work = &cursor->work[head >> ENTRY_FLAG_BITS];
    if (head & ENTRY_HAS_WORK && (!number_decode(&at, cursor->end, &work->flops) ||
                                  !number_decode(&at, cursor->end, &work->bytes)))
        return false;
    const uint64_t start =
        (head & ENTRY_STANDS_APART ? 0 : cursor->last_end) + (uint64_t)zigzag_decode(gap);
    *entry = (TraceEntry){(uint32_t)(head >> ENTRY_FLAG_BITS), start, start + length, work->flops,
                          work->bytes};
    if (!(head & ENTRY_STANDS_APART)) cursor->last_end = entry->end;
    cursor->next = at;
    return true;
}
