#pragma once

#include "inprocess/sampler/runtime.h"

/* Sends `head` with up to `limit` frames from `first`, as far as cached rules lead.
   Async-signal-safe, with signals blocked. */
void snapshot_send(SnapshotHead head, const Frame *first, uint32_t limit);
