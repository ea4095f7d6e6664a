/* Reads the registers and the stack that came with a sample. */
#pragma once

#include "abi/rule_cache.h"
#include "recorder/loops/burst_counts.h"
#include "recorder/loops/discovery.h"
#include "recorder/loops/progress.h"

enum { MAX_SNAPSHOT_FRAMES = 16 };

typedef struct {
    LoopTable *table;
    AddressSpace *addresses;
    const RuleCache *rules; /* the sample itself has just put its rules here */
    int memory_fd;
} SnapshotReader;

typedef struct {
    FrameView view;
    Site caller;
    LoopState *loop; /* the innermost that it is in, or NULL */
} LoopFrame;

typedef struct {
    SnapshotHead head;
    StackCopy stack;
    unsigned count;
    LoopFrame frames[MAX_SNAPSHOT_FRAMES]; /* innermost first */
    uint8_t bytes[];
} Snapshot;

/* Also notes which memory the innermost loop touches. The caller frees the result. */
Snapshot *snapshot_read(const SnapshotReader *reader, const SnapshotHead *head,
                        const uint8_t *stack);

Position snapshot_position(const Snapshot *snapshot);

/* Looks for the induction variables of the loops that have none, at the two ends of a burst.
   Returns whether it found any. */
bool snapshots_discover(const Snapshot *from, const Snapshot *to, const Burst *burst);
