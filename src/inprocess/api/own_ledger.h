/* The library's own ledger, for programs that run without the profiler. Full blocks of the trace
   wait in an unnamed file, so that memory stays bounded. */
#pragma once

#include "format/transcript.h"

typedef struct {
    Ledger *ledger;   /* NULL until fw_start */
    ClockPair origin; /* its start, or the last reset */
    uint64_t origin_realtime_us;
} OwnLedger;

extern OwnLedger own;

/* All of these need the lock. */

/* Returns 0 or an errno. */
int own_ledger_open(bool is_tracing);
void own_ledger_reset(void);
void own_ledger_restart_in_child(void);

typedef void TracePiece(void *context, uint32_t thread, const uint8_t *bytes, size_t size);
/* Gives each block of the trace so far. Returns 0 or an errno. */
int own_ledger_read_trace(TracePiece *take, void *context);
