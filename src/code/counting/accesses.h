/* Which memory a loop reads and writes. */
#pragma once

#include "abi/rule.h"
#include "code/counting/graph.h"
#include "format/format.h"

/* One memory operand. */
typedef struct {
    uint64_t instruction;
    uint64_t address; /* in the process; 0 if unknown */
    int64_t stride;   /* from one iteration to the next */
    uint32_t bytes;
    AccessKind kind;     /* ACCESS_KINDS if unknown */
    bool repeats_stream; /* an earlier operand walks the same array */
} Access;

typedef struct {
    const FlowGraph *graph;
    const uint64_t *executions; /* of each block */
    uint64_t bias;              /* the process's addresses minus the graph's */
    StackMemory *memory;
} LoopView;

/* Follows the integer instructions from a sample's frame for three whole iterations along the
   loop's usual path; outside an innermost loop, just once to its end. Returns Accesses, without
   those to the stack and to constants. They are ACCESS_STRIDED wherever they have a stride. Adds
   the instructions that it followed to *steps. Each instruction set implements this. */
GArray *follow_addresses(const LoopView *view, const Frame *frame, uint64_t *steps);

/* Finds the operands that walk one array together, and whether they leave gaps in it. */
void accesses_group(GArray *accesses);

/* How much memory some streams cover, from a few addresses drawn at random from each. `streams`
   holds an array of them for each, which it sorts. 0 if there are too few. */
uint64_t estimate_footprint(const GPtrArray *streams);

/* The longest chain of arithmetic that each iteration of an innermost loop's usual path hands to
   the next. Each instruction set implements this. */
void find_chain(const FlowGraph *graph, const uint64_t *executions, int32_t loop,
                uint32_t steps[CHAIN_KINDS]);
