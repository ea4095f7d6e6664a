/* The loops of the functions that one process was sampled or counted in, and what is known of each.
 */
#pragma once

#include "abi/copies.h"
#include "code/counting/accesses.h"
#include "code/counting/induction.h"
#include "code/isa/work.h"
#include "recorder/streams/stack_writer.h"

typedef struct FunctionLoops FunctionLoops;

/* Some counts of one loop. */
typedef struct {
    CodeWork work;
    int64_t iterations, entries;
} LoopCounts;

typedef struct {
    FunctionLoops *function;
    int32_t index; /* in the function's graph; NO_LOOP for the code outside its loops */
    uint64_t id;   /* 0 until it is written */
    bool has_arithmetic;
    bool has_changed; /* since its facts were written */
    LoopCounts counted;
    uint32_t place_in_burst; /* scratch */

    bool was_searched; /* for `induction` */
    Induction induction;

    uint64_t accesses[ACCESS_KINDS], stride_bytes;
    GHashTable *streams;                 /* instruction -> some of its addresses; or NULL */
    uint32_t streams_tid;                /* the thread that they are from */
    uint64_t snapshots, followed, steps; /* offered, used, and the instructions that that took */
} LoopState;

struct FunctionLoops {
    Module *module;
    const Function *function;
    FlowGraph *graph;
    uint64_t *executions; /* of each block */
    LoopState *loops;     /* the one for NO_LOOP first */
    bool has_arithmetic;
    Refusal refusal;
};

typedef struct {
    StreamWriter *stream;
    StackWriter *stacks;
    GHashTable *functions; /* Function -> FunctionLoops */
    GHashTable *sites;     /* the SiteInfos that have been tied to their loops */
    GPtrArray *written;    /* LoopStates, by id */
    int64_t instructions;  /* counted in all of them */
} LoopTable;

LoopTable loop_table_new(StreamWriter *stream, StackWriter *stacks);
void loop_table_clear(LoopTable *table);

/* NULL if the point is in no function that can be read. */
FunctionLoops *loop_table_function(LoopTable *table, const CodePoint *point);

static inline LoopState *function_loop(const FunctionLoops *function, int32_t index) {
    return &function->loops[index + 1];
}

/* The innermost around an address of the module's. */
LoopState *function_loop_at(const FunctionLoops *function, uint64_t address);

/* NULL for an outermost loop. */
LoopState *loop_parent(const LoopState *state);

void function_refuse(FunctionLoops *function, Refusal refusal);

/* Writes the loop if it is new. */
uint64_t loop_table_id(LoopTable *table, LoopState *loop);

/* Ties a sampled instruction to its loop. */
void loop_table_note_site(LoopTable *table, const CodePoint *point);

/* Learns from a sample in the loop which memory it touches. */
void loop_note_accesses(LoopState *loop, const LoopView *view, const Frame *frame, uint32_t tid);

/* Writes the facts that have changed, and returns how many loops that was. */
unsigned loop_table_write_facts(LoopTable *table, bool is_last);
