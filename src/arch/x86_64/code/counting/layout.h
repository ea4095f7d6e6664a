/* A counting copy while it is being made. copy.c joins its blocks, and body.c fills them. */
#pragma once

#include "code/counting/assembler.h"
#include "code/counting/induction.h"
#include "code/counting/liveness.h"

typedef struct {
    Induction induction; /* its step is 0 unless it is counted so */
    uint32_t counter;
    bool is_aligned;
} LoopPlan;

/* What is written after the last block, out of the way. */
typedef enum { LATER_BLOCK, LATER_EDGE, LATER_EXIT, LATER_WORD, LATER_PAD } LaterKind;

typedef struct {
    LaterKind kind;
    uint32_t end; /* of the displacement that leads to it */
    int32_t from, to;
    uint64_t address;
} Later;

typedef struct {
    Assembler out;
    const FlowGraph *graph;
    const Flags *live;
    LoopPlan *loops;
    uint32_t *offsets; /* of the blocks so far */
    GArray *later;
    GHashTable *exit_stubs; /* target -> offset */
    bool is_out_of_reach;
} Layout;

static inline uint32_t new_counter(Layout *layout, CounterMeaning meaning) {
    GArray *counters = g_array_append_val(layout->out.copy->counters, meaning);
    return layout->out.place->first_counter + counters->len - 1;
}

static inline CounterMeaning *meaning_of(const Layout *layout, uint32_t counter) {
    return AT(layout->out.copy->counters, CounterMeaning,
              counter - layout->out.place->first_counter);
}

static inline void do_later(Layout *layout, Later later) {
    g_array_append_val(layout->later, later);
}

static inline int32_t loop_of(const Layout *layout, int32_t block) {
    return block == NO_BLOCK ? NO_LOOP : graph_block(layout->graph, block)->loop;
}

/* The plan of the loop around a block, if that is counted by induction. */
static inline const LoopPlan *induction_around(const Layout *layout, int32_t block) {
    const int32_t loop = loop_of(layout, block);
    return loop != NO_LOOP && layout->loops[loop].induction.step ? &layout->loops[loop] : NULL;
}

/* The state at `origin`, with the induction of `block` still to be settled. */
static inline CopyPoint state_in(const Layout *layout, int32_t block, uint64_t origin) {
    const LoopPlan *plan = induction_around(layout, block);
    return (CopyPoint){.origin = origin,
                       .loop = layout->out.place->offset + (uint32_t)loop_of(layout, block),
                       .induction_counter = plan ? plan->counter : 0,
                       .induction_register = plan ? plan->induction.base : 0};
}

static inline const uint8_t *bytes_of(const Layout *layout, const Instruction *instruction) {
    const Code *code = &layout->graph->code;
    return code->bytes + (instruction->address - code->range.start);
}

/* copy.c. A jump to the original's `target`, and the conditional jump that ends a block. */
void emit_exit(Layout *layout, uint64_t target);
void emit_branch(Layout *layout, int32_t index, const Instruction *instruction);

/* body.c. A block's instructions and what counts them. Returns the block's counter. */
uint32_t emit_body(Layout *layout, int32_t index);
