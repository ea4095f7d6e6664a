/* The basic blocks of some machine code, and the loops among them. */
#pragma once

#include "code/isa/code.h"

enum { NO_BLOCK = -1, NO_LOOP = -1 };

typedef enum {
    END_NONE, /* it falls into the next block */
    END_BRANCH,
    END_JUMP,
    END_CALL,
    END_COMPUTED_JUMP,
    END_RETURN,
    END_SYSCALL, /* the only instruction of its block */
    END_UNSAFE,  /* the same: one that is unknown, traps, or could tell a copy from the original */
} BlockEnd;

typedef struct {
    Range range;
    uint64_t last;   /* the address of its last instruction */
    uint64_t target; /* of that, or 0 if it is computed */
    BlockEnd end;
    int32_t next, taken; /* the blocks that it falls and jumps into, where they are in the graph */
    int32_t loop;        /* the innermost */
    bool has_arithmetic;
    bool has_repeats; /* see InstructionFlow */
    bool is_unknown;  /* its one instruction cannot be decoded */
    bool is_seed;
    bool is_orphan; /* nothing names it, so it is a case of a switch or a landing pad */
} Block;

typedef struct {
    int32_t header; /* the block by which it is entered */
    int32_t latch;  /* the last one that goes back to that */
    int32_t parent;
    uint32_t depth; /* from 1 */
    bool has_inner_loops;
    bool has_repeats; /* as one of its blocks has */
    bool is_closed;   /* it makes no call, system call or computed jump */
} Loop;

typedef struct {
    Code code;
    GArray *blocks; /* in order of address */
    GArray *loops;  /* each after its parent */
} FlowGraph;

/* All of `code`, which is one function. Its bytes must outlive the graph. */
FlowGraph *graph_of_function(Code code);

/* What can be reached from the seeds without coming to an address that is a key of `ends`. */
FlowGraph *graph_from_seeds(Code code, const uint64_t *seeds, unsigned count, GHashTable *ends);

void graph_free(FlowGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowGraph, graph_free)

static inline Block *graph_block(const FlowGraph *graph, int32_t index) {
    return AT(graph->blocks, Block, index);
}

static inline Loop *graph_loop(const FlowGraph *graph, int32_t index) {
    return AT(graph->loops, Loop, index);
}

/* NO_BLOCK if there is none around `address`. */
int32_t graph_block_at(const FlowGraph *graph, uint64_t address);

/* Whether `block`, which may be NO_BLOCK, is in `loop` or in a loop inside it. */
bool graph_loop_has(const FlowGraph *graph, int32_t loop, int32_t block);

/* The successor of a block that has run most often, of those in `loop`; or NO_BLOCK. `executions`
   has a count for each block. */
int32_t graph_usual_successor(const FlowGraph *graph, const uint64_t *executions, int32_t loop,
                              int32_t block);

/* nesting.c. Fills `loops`, and each block's `loop`. */
void graph_find_loops(FlowGraph *graph);

/* Each instruction set implements the rest. */

typedef struct {
    uint64_t next, target;
    BlockEnd end;
    bool falls_through;
    bool has_arithmetic;
    bool repeats; /* it is a loop in itself, as a string instruction can be */
    bool is_unknown;
} InstructionFlow;

InstructionFlow instruction_flow(const Code *code, uint64_t address);

/* The first address from `address` that is not padding. */
uint64_t after_padding(const Code *code, uint64_t address);
