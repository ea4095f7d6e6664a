#include "recorder/threads/regions.h"

#include "recorder/threads/threads.h"

#include <inttypes.h>

static uint64_t thread_id(void *process, uint32_t tid) {
    return thread_by_tid(process, (pid_t)tid)->id;
}

void regions_open(Process *process) {
    const Session *session = process->session;
    process->regions = (RegionLog){
        .transcript = {&process->channel->ledger, process_put, thread_id, process,
                       .origin = {session->start_ticks,
                                  session->start_ns + (uint64_t)process->channel->clock_lead_ns}}};
}

uint64_t regions_id(Process *process, uint32_t node) {
    return node && transcript_define(&process->regions.transcript, node) ? node : 0;
}

uint64_t regions_of_blocked(Process *process, const Thread *thread) {
    const Ledger *ledger = &process->channel->ledger;
    if (!ledger_is_used(ledger)) return 0;
    for (uint32_t i = MIN(ledger->thread_count, MAX_REGION_THREADS); i-- > 0;)
        if (ledger->threads[i].tid == (uint32_t)thread->task.tid)
            return regions_id(process, region_thread_current(&ledger->threads[i]));
    return 0;
}

static void stop_tracing(Process *process) {
    process->channel->ledger.is_tracing = false;
    g_autofree char *text = g_strdup_printf("A trace of regions stopped at its limit of %" PRIu64
                                            " MB. The totals are whole, and the "
                                            "timeline is not; raise --trace-limit to keep more.",
                                            process->session->trace_limit_bytes / 1000000);
    STREAM_PUT(process->stream, RECORD_NOTE, NUMBER(NOTE_WARNING), TEXT(text));
}

static void copy_block(Process *process, uint32_t index, bool takes_unfilled) {
    RegionLog *log = &process->regions;
    Ledger *ledger = &process->channel->ledger;
    TraceBlock *block = &ledger->blocks[index];
    const bool is_full = block->state == BLOCK_FULL;
    const uint32_t claimed = block->used;
    const uint32_t used = MIN(claimed, sizeof block->bytes);
    uint16_t *copied = &log->copied[index];
    if (used > *copied && (is_full || takes_unfilled)) {
        transcript_put_trace(&log->transcript, block->thread, *copied == 0, block->bytes + *copied,
                             used - *copied);
        log->trace_bytes += used - *copied;
        *copied = (uint16_t)used;
    }
    if (!is_full) return;
    *copied = 0;
    ledger_release_block(ledger, block);
}

/* A thread's blocks must go in order. One that is claimed during the search is left for the next,
   since the search may have missed the one before it. */
static void copy_blocks(Process *process, bool takes_unfilled) {
    const Ledger *ledger = &process->channel->ledger;
    const uint32_t newest = ledger->block_serial;
    g_autoptr(GArray) order = ARRAY_OF(uint64_t);
    for (uint32_t i = 0; i < MIN(ledger->blocks_touched, TRACE_BLOCKS); i++) {
        if (ledger->blocks[i].state < BLOCK_FILLING) continue;
        const uint64_t place = (uint64_t)ledger->blocks[i].serial << 32 | i;
        if (place >> 32 <= newest) g_array_append_val(order, place);
    }
    sort_by_address(order);
    for (unsigned i = 0; i < order->len; i++)
        copy_block(process, (uint32_t)*AT(order, uint64_t, i), takes_unfilled);
    if (ledger->is_tracing && process->regions.trace_bytes > process->session->trace_limit_bytes)
        stop_tracing(process);
}

void regions_drain(Process *process) {
    if (ledger_is_used(&process->channel->ledger)) copy_blocks(process, false);
}

void regions_flush(Process *process, bool is_last) {
    RegionLog *log = &process->regions;
    if (is_last && process->channel->libraries_refused)
        STREAM_PUT(process->stream, RECORD_NOTE, NUMBER(NOTE_WARNING),
                   TEXT("A process loaded two copies of libflopwatch, and the regions of the "
                        "second are missing; link all its parts against one."));
    if (!ledger_is_used(&process->channel->ledger)) return;
    copy_blocks(process, true);
    if (!is_last && monotonic_ns() < log->next_flush_ns) return;
    ClockPair now = clock_pair_now();
    log->next_flush_ns = now.ns;
    now.ns += (uint64_t)process->channel->clock_lead_ns;
    log->next_flush_ns += flush_delay_ns(transcript_update(&log->transcript, now, is_last));
}
