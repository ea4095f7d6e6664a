/* Makes a copy of some code that does the same, and counts as it goes. See abi/copies.h for how it
   is run. Each instruction set implements this. */
#pragma once

#include "abi/copies.h"
#include "code/counting/graph.h"
#include "code/isa/work.h"

typedef enum {
    COUNTS_NOTHING,
    COUNTS_BLOCK,
    COUNTS_ENTRIES,   /* into a loop */
    COUNTS_AMOUNT,    /* the lanes that masks left on, or the repetitions of an instruction */
    COUNTS_INDUCTION, /* a block, along with the next counter; see CopyPoint */
} CounterKind;

/* What one more in a counter stands for. */
typedef struct {
    CounterKind kind;
    uint32_t added;  /* instructions that the copy runs and the original does not */
    Range range;     /* of the block; for COUNTS_ENTRIES, of the loop's header */
    uint64_t enters; /* the header of a loop that the block always goes on into, or 0 */
    int64_t step;    /* of an induction register, if the next counter goes with this one; */
    uint32_t bits;   /* and its width */
    CodeWork work;
} CounterMeaning;

/* Where a thread that comes to `origin` can go on. Offsets are in the code of the space. */
typedef struct {
    uint64_t origin;
    uint32_t direct; /* for a jump from another copy */
    /* For the table, or 0. A pad checks the target, and passes any other on to the address in the
       word at `chain`. */
    uint32_t pad, chain;
} CopyEntry;

/* A jump to code outside the copy. It goes through the table until copy_link redirects it. */
typedef struct {
    uint64_t origin; /* its target */
    uint32_t site, unlinked;
} CopyExit;

/* Where a copy is to lie, and what is there already. */
typedef struct {
    uint64_t view;  /* the address of offset 0 */
    uint64_t table; /* an address too */
    uint32_t offset;
    uint32_t first_counter;
    uint32_t stops[STOP_KINDS], look_up; /* the offsets of the shared routines */
} CopyPlace;

typedef struct {
    GByteArray *bytes;
    GArray *points, *counters, *entries, *exits;
} Copy;

Copy copy_new(void);
void copy_clear(Copy *copy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copy, copy_clear)

/* The routines that all copies share, which work in any view. Notes their offsets in `place`. */
void copy_shared_routines(CopyPlace *place, Copy *copy);

/* False if some of the code's data is out of reach from `place`. */
bool copy_graph(const FlowGraph *graph, const CopyPlace *place, Copy *copy);

/* Points an exit at an offset in the same view, safely even while a thread is running there. */
void copy_link(uint8_t *code, const CopyExit *exit, uint32_t to);

/* The work of a block's instructions before `end`, as COUNTS_BLOCK has it. */
CodeWork block_work_before(const Code *code, uint64_t start, uint64_t end);
