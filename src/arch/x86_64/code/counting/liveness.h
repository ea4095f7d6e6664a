/* Where the status flags are dead, so that a counter may be raised by one instruction. */
#pragma once

#include "code/counting/graph.h"

typedef uint32_t Flags;

/* For each block, the flags that may be read before they are written. All are taken to be live
   wherever control leaves the graph, even by a call. The caller frees the array. */
Flags *flags_live_into_blocks(const FlowGraph *graph);

/* The last instruction of a block before which `inc` would do no harm, or 0. */
uint64_t last_place_for_increment(const FlowGraph *graph, const Flags *live, int32_t block);
