/* The parts of the profile model that hold loops, and the work that was measured in them. */
#pragma once

#include "base/base.h"
#include "format/format.h"

/* How often a straight run of instructions was executed while it was being counted. */
typedef struct {
    Range range; /* in the module's file */
    double executions;
} LoopBlock;

/* What was seen of a loop while it was being counted. Only ratios among the counts mean anything:
   for amounts, see ThreadLoop. */
typedef struct {
    double work[COUNT_KINDS];
    double iterations, entries;    /* of the machine code's loop, which may be unrolled */
    double accesses[ACCESS_KINDS]; /* in proportion to bytes; all 0 if unknown */
    uint64_t stride_bytes;         /* of the strided ones */
    uint64_t footprint_bytes;      /* of all that one thread touched in it; 0 if unknown */
    uint32_t chain[CHAIN_KINDS];   /* the longest, for each iteration */
} LoopFacts;

/* A loop without the loops inside it, or else a function's code outside any loop. Processes that
   run the same code share one. Loop 0 is none. */
typedef struct {
    uint32_t location;   /* of the branch that closes it, or of the function's entry */
    uint64_t header;     /* the address at which it starts, in the module's file */
    uint32_t parent;     /* the loop around it, or 0 */
    uint32_t depth;      /* 1 for an outermost loop; 0 for the code outside any */
    bool has_arithmetic; /* if not, it has no flops whether it was counted or not */
    Refusal refusal;     /* why it could not be counted, if that is known */
    LoopFacts facts;
    GArray *blocks; /* LoopBlocks, or NULL */
} ProfileLoop;

/* The work of one loop in one thread, over the whole run. A thread has one for each loop that was
   measured in it, even a loop in which no sample fell. */
typedef struct {
    uint32_t thread, loop;
    double flops, bytes;
    /* Standard errors of `flops`. Those of different threads are independent, or are not. */
    double own_error, shared_error;
    bool has_samples; /* if so, their `flops` and `bytes` add up to these */
} ThreadLoop;
