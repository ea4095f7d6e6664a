/* The regions of one process: for each thread a tree of totals, which is all that accumulate mode
   keeps, and in trace mode also every interval. Each thread writes only its own part, with no lock.
   The runtime keeps its ledger in shared memory, so this uses no library and no floating point. */
#pragma once

#include "abi/region_sink.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    TRACE_BLOCKS = 1024,
    TRACE_BLOCK_BYTES = 32 << 10,
    SIZE_TABLES = 2048,
};

/* A name, under one path of names, on one thread; so at most one call of it is open. Nodes are
   numbered from 1. Each thread has a root, which has no parent and no name. */
typedef struct {
    _Alignas(64) uint64_t start; /* of the open call, or 0 */
    uint64_t key;                /* see node_key */
    NodeTotals totals;
    const void *holder;
    uint64_t left;                       /* when its thread moved on with the call open, or 0 */
    uint64_t traced_flops, traced_bytes; /* the last work that it wrote, to `traced_block` */
    uint32_t traced_block;
    uint32_t next_of_thread;
    uint32_t epoch;      /* of its totals; each reset starts another */
    uint16_t size_class; /* of its first call */
    uint16_t size_table; /* from 1, once it has calls of other classes; past SIZE_TABLES if none was
                            left */
    uint16_t thread;
    _Atomic uint16_t depth; /* 1 for a root; set last */
} RegionNode;

/* By class, the calls of a node that are not of the class of its first. */
typedef SizeTotals SizeTable[SIZE_CLASSES];

static inline uint64_t node_key(uint32_t parent, uint32_t name) {
    return (uint64_t)parent << 32 | name;
}

static inline uint32_t node_parent(const RegionNode *node) {
    return (uint32_t)(node->key >> 32);
}

static inline uint32_t node_name(const RegionNode *node) {
    return (uint32_t)node->key;
}

typedef enum { BLOCK_FREE, BLOCK_CLAIMED, BLOCK_FILLING, BLOCK_FULL } BlockState;

/* Entries as in format/trace.h. */
typedef struct {
    _Alignas(64) _Atomic uint32_t state;
    _Atomic uint32_t used;
    uint32_t serial; /* from 1, in order of claiming */
    uint32_t thread;
    uint8_t bytes[TRACE_BLOCK_BYTES - 16];
} TraceBlock;

typedef struct {
    _Alignas(128) _Atomic uint32_t current; /* the innermost open node, or the root */
    _Atomic uint32_t must_catch_up;         /* after a reset, or an end on another thread */
    TraceBlock *block;
    uint64_t traced_end; /* of the block's last entry */
    uint32_t root, last_node, epoch;
    uint32_t tid; /* of its first owner */
    _Atomic uint32_t is_vacant;
    uint64_t untraced; /* intervals that found no free block */
} RegionThread;

typedef struct {
    uint32_t text; /* where the group and then the name lie in `name_text` */
    int32_t level;
    uint32_t kind;
    uint32_t changes; /* of a counter; 0 while it is unset */
    int64_t integer;
    uint64_t real_bits;
} RegionName;

typedef struct {
    _Atomic uint32_t is_tracing;
    _Atomic uint32_t epoch;
    uint64_t opened_ticks, reset_ticks;
    uint64_t pair_ticks, floor_ticks;
    _Atomic uint64_t unrecorded; /* regions past a limit */
    _Atomic uint32_t threads_merged;
    _Atomic uint32_t name_count, node_count, thread_count, size_table_count;
    uint32_t name_text_used;
    _Alignas(64) _Atomic uint32_t block_serial, blocks_in_use, blocks_touched;

    RegionThread threads[MAX_REGION_THREADS];
    _Atomic uint32_t index[2 * MAX_REGION_NODES]; /* a hash table of nodes */
    RegionNode nodes[MAX_REGION_NODES];
    SizeTable size_tables[SIZE_TABLES];
    RegionName names[MAX_REGION_NAMES];
    char name_text[NAME_TEXT_BYTES];
    TraceBlock blocks[TRACE_BLOCKS];
} Ledger;

/* The writer's side. */

extern const RegionSink ledger_sink;
extern __thread RegionThread *ledger_thread; /* NULL before the thread's first region */

/* Starts writing to zeroed memory, or to none. No other thread may be using the sink. */
void ledger_open(Ledger *memory, bool is_tracing);
void ledger_leave_thread(void);

/* Whoever links the writer defines these. They run on the thread concerned. */
void ledger_on_new_thread(void);
void ledger_on_full_block(TraceBlock *block);

/* The reader's side. */

static inline void ledger_release_block(Ledger *ledger, TraceBlock *block) {
    block->state = BLOCK_FREE;
    ledger->blocks_in_use--;
}

static inline void node_totals_add(NodeTotals *totals, uint64_t ticks, uint64_t flops,
                                   uint64_t bytes) {
    if (ticks < totals->shortest || !totals->calls) totals->shortest = ticks;
    if (ticks > totals->longest) totals->longest = ticks;
    totals->ticks += ticks;
    totals->flops += flops;
    totals->bytes += bytes;
    totals->calls++;
}

/* NULL if it has none. */
static inline const SizeTotals *node_sizes(const Ledger *ledger, const RegionNode *node) {
    const uint32_t number = node->size_table;
    return number && number <= SIZE_TABLES ? ledger->size_tables[number - 1] : NULL;
}

/* The innermost open region of a thread, or 0. Async-signal-safe. */
static inline uint32_t region_thread_current(const RegionThread *thread) {
    const uint32_t current = thread ? thread->current : 0;
    return thread && current != thread->root ? current : 0;
}
