/* Copies a ledger into records: again and again for the recorder, or once for libflopwatch. The
   program may be writing to the ledger, or corrupting it, so nothing in it is trusted. */
#pragma once

#include "abi/ledger.h"
#include "base/clocks.h"
#include "format/process_record.h"

typedef struct {
    const Ledger *ledger;
    PutRecord *put;
    uint64_t (*thread_id)(void *context, uint32_t tid);
    void *context;
    ClockPair origin; /* of the stream's times; all pairs are on the program's CLOCK_MONOTONIC */

    /* Private, and zero at first. */
    struct TranscribedNode *nodes;
    uint32_t *counter_changes;
    uint32_t epoch;
} Transcript;

/* Whether the program has used a marker. Nothing else here may be called until it has. */
static inline bool ledger_is_used(const Ledger *ledger) {
    return ledger->name_count > CALIBRATION_NAME + 1;
}

/* Writes a node's definition if that is new. False if `number` is no region. */
bool transcript_define(Transcript *transcript, uint32_t number);

/* Writes what has changed, and returns how many records that took. The last call counts the open
   regions as unfinished. */
uint32_t transcript_update(Transcript *transcript, ClockPair now, bool is_last);

void transcript_put_trace(const Transcript *transcript, uint32_t thread, bool starts_block,
                          const uint8_t *bytes, size_t size);

void transcript_clear(Transcript *transcript);

/* A node's totals since the last reset, with a call that is open at `now`, unless that is 0. */
NodeTotals ledger_node_totals(const Ledger *ledger, uint32_t number, uint64_t now);

/* Gives that open call. False if there is none. */
bool ledger_open_call(const Ledger *ledger, uint32_t number, uint64_t now, uint64_t *start,
                      uint64_t *end);
