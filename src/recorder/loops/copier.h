/* Makes the counting copies that one process asks for, and remembers what their counters mean. */
#pragma once

#include "code/counting/copy.h"
#include "recorder/loops/loop_table.h"

typedef struct {
    uint32_t first_point, first_counter;
    FunctionLoops *function; /* NULL for our own code */
    uint64_t bias;           /* the process's addresses minus the module's */
    Range range;
    GBytes *original; /* of that range */
} MadeCopy;

typedef struct {
    CounterMeaning meaning;
    uint32_t copy; /* in Copier.made */
} KnownCounter;

typedef struct {
    CopyHeader *header; /* in the channel */
    CopySpace space;    /* unmapped until the first request */
    bool is_exact;
    AddressSpace *addresses;
    LoopTable *loops;
    int memory_fd;

    CopyPlace place;     /* of the next copy */
    uint64_t *table;     /* NULL until there is a view */
    uint64_t not_copied; /* where the table leads at first */
    uint32_t point_count, copy_count, made_writable;
    GArray *made, *counters;
    unsigned first_valid;        /* of those made */
    GHashTable *entries;         /* origin -> view and offset */
    GHashTable *pads;            /* the origins that are in the table */
    GHashTable *exits;           /* origin -> the Exits that lead there */
    GHashTable *checked_modules; /* Module -> whether it has restartable sequences, plus 1 */
    Refusal stray_refusal;       /* of code that is in no function */
} Copier;

Copier copier_new(CopyHeader *header, bool is_exact, AddressSpace *addresses, LoopTable *loops,
                  int memory_fd);
void copier_clear(Copier *copier);

void copier_answer(Copier *copier, const CopyRequest *request);

/* The program's own pc for a thread that is blocked at `pc`. */
uint64_t copier_original_pc(const Copier *copier, uint64_t pc);

/* A thread at a point is part-way through a block. Gives how much more work it has done there than
   the counters say, and the loop to which that belongs; or NULL. */
LoopState *copier_uncounted_work(const Copier *copier, uint32_t point, CodeWork *work);
