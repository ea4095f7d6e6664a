#pragma once

#include "inprocess/sampler/runtime.h"

/* Sends `head` with the part of the stack that is nearest to its frame. Async-signal-safe, with
   signals blocked. */
void snapshot_send(SnapshotHead head, uint32_t most_bytes);
