/* Variables that a loop moves by a constant step. Each instruction set implements this. */
#pragma once

#include "code/counting/graph.h"

typedef struct {
    int64_t step;     /* 0 if the loop has no such variable */
    uint64_t address; /* of the one instruction in the loop that changes it */
    int32_t block;    /* around that */
    int32_t offset;   /* if it is in memory, from `base` */
    uint8_t base;     /* the register that holds it, or that points at its frame */
    uint8_t bits;     /* 32 or 64 */
    bool is_in_memory;
} Induction;

/* One that is kept in a register, or else on the stack. The header's and the latch's come first,
   since those blocks run once in each iteration. */
Induction find_induction(const FlowGraph *graph, int32_t loop);

/* How many steps make up `distance`, a difference of its values. */
static inline int64_t induction_steps(const Induction *induction, uint64_t distance) {
    const int64_t moved = induction->bits == 32 ? (int32_t)distance : (int64_t)distance;
    return moved == INT64_MIN ? 0 : moved / induction->step;
}
