/* The kinds, limits and totals of regions, which the ledger and the recording have in common.
   Nothing here depends on how the ledger lies in memory. */
#pragma once

#include "base/varint.h"

/* Recordings store these numbers. */
typedef enum {
    REGION_TIMED,
    REGION_ADDED, /* with times of the program's own, in nanoseconds */
    REGION_INSTANT,
    REGION_COUNTER,
} RegionKind;

enum {
    REGION_NODE_BITS = 17,
    MAX_REGION_NODES = 1 << REGION_NODE_BITS,
    MAX_REGION_THREADS = 4096,
    MAX_REGION_DEPTH = 1024,
    MAX_REGION_NAMES = 65536,
    MAX_NAME_PART_BYTES = 1024,
    NAME_TEXT_BYTES = 8 << 20, /* of all parts, with their terminators */
    CALIBRATION_NAME = 0,      /* of the empty regions that measure the markers; never shown */
};

typedef struct {
    uint64_t calls, ticks, flops, bytes, shortest, longest;
    uint32_t unfinished; /* never ended; they count up to where they were left */
    uint32_t overlapped; /* ended after the region around them, or on another thread */
} NodeTotals;

/* A call's roof depends on its own size, so calls are also added up by the bytes that they declare:
   two classes to each doubling, from 16 KiB to 8 GiB. Recordings store the numbers only as keys. */
enum { SIZE_CLASSES = 40, LEAST_SIZE_BITS = 14 };

static inline unsigned size_class(uint64_t bytes) {
    if (!(bytes >> LEAST_SIZE_BITS)) return 0;
    const unsigned top = 63 - (unsigned)__builtin_clzll(bytes);
    const unsigned number = 1 + 2 * (top - LEAST_SIZE_BITS) + (unsigned)(bytes >> (top - 1) & 1);
    return number < SIZE_CLASSES ? number : SIZE_CLASSES - 1;
}

typedef struct {
    uint64_t calls, flops, bytes;
} SizeTotals;

/* How a Region totals record divides its calls. */
typedef enum { SIZES_NOT_KEPT, SIZES_LISTED, SIZES_LOST } SizeStatus;

/* The entries of a trace block, which go into the recording as they are. */
enum {
    ENTRY_HAS_WORK = 1,     /* else it has the work of its node's last entry in the block */
    ENTRY_STANDS_APART = 2, /* its start is absolute, and no later entry counts from its end */
    ENTRY_FLAG_BITS = 2,
    LONGEST_ENTRY_BYTES = 5 * LONGEST_NUMBER_BYTES,
};

typedef struct {
    uint32_t node;
    uint64_t start, end, flops, bytes;
} TraceEntry;
