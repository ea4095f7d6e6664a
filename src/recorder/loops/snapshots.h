/* Reads the registers and the stack that came with a sample. */
#pragma once

#include "abi/rule_cache.h"
#include "recorder/loops/loop_table.h"
#include "recorder/loops/progress.h"

typedef struct {
    LoopTable *table;
    AddressSpace *addresses;
    const RuleCache *rules; /* the sample itself has just put its rules here */
    int memory_fd;
} SnapshotReader;

/* The induction variables of the loops that the innermost frames are in. Also notes which memory
   the innermost loop touches. */
Position snapshot_read(const SnapshotReader *reader, const SnapshotHead *head,
                       const uint8_t *stack);
