/* Reads the registers and stack words that came with a sample. */
#pragma once

#include "recorder/loops/loop_table.h"
#include "recorder/loops/progress.h"

/* The induction variables of the loops that the frames are in. Also notes which memory the
   innermost one touches, reading from `memory_fd` what the frame lacks. */
Position snapshot_read(LoopTable *table, AddressSpace *addresses, int memory_fd, SnapshotHead head,
                       const FrameSnapshot *frames);
