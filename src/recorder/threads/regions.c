#include "recorder/threads/regions.h"

#include "base/headroom.h"
#include "recorder/threads/threads.h"

#include <inttypes.h>
#include <sys/mman.h>

static uint64_t thread_id(void *process, uint32_t tid) {
    return thread_by_tid(process, (pid_t)tid)->id;
}

void *regions_map_first_page(int fd) {
    void *page = mmap(NULL, CPU_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

void regions_open(Process *process, void *first_page) {
    const Session *session = process->session;
    process->regions = (RegionLog){
        .first_page = first_page,
        .transcript = {NULL, process_put, thread_id, process,
                       .origin = {session->start_ticks,
                                  session->start_ns + (uint64_t)process->channel->clock_lead_ns}}};
}

void regions_close(Process *process) {
    RegionLog *log = &process->regions;
    transcript_clear(&log->transcript);
    if (log->first_page) munmap(log->first_page, CPU_PAGE);
    if (log->ledger) munmap(log->ledger, sizeof *log->ledger);
}

/* Maps the ledger once the program has. If there is no room, a later call tries again. */
static bool has_regions(Process *process) {
    RegionLog *log = &process->regions;
    if (log->first_page && process->channel->ledger_state == LEDGER_MAPPED) {
        if (!memory_has_room(sizeof(Ledger))) return false;
        void *whole = mremap(log->first_page, CPU_PAGE, sizeof(Ledger), MREMAP_MAYMOVE);
        if (whole == MAP_FAILED) return false;
        log->first_page = NULL;
        log->transcript.ledger = log->ledger = whole;
    }
    return log->ledger && ledger_is_used(log->ledger);
}

uint64_t regions_id(Process *process, uint32_t node) {
    return node && has_regions(process) && transcript_define(&process->regions.transcript, node)
               ? node
               : 0;
}

uint64_t regions_of_blocked(Process *process, const Thread *thread) {
    if (!has_regions(process)) return 0;
    const Ledger *ledger = process->regions.ledger;
    for (uint32_t i = MIN(ledger->thread_count, MAX_REGION_THREADS); i-- > 0;)
        if (ledger->threads[i].tid == (uint32_t)thread->task.tid)
            return regions_id(process, region_thread_current(&ledger->threads[i]));
    return 0;
}

static void stop_tracing(Process *process) {
    process->regions.ledger->is_tracing = false;
    g_autofree char *text = g_strdup_printf("A trace of regions stopped at its limit of %" PRIu64
                                            " MB. The totals are whole, and the "
                                            "timeline is not; raise --trace-limit to keep more.",
                                            process->session->trace_limit_bytes / 1000000);
    STREAM_PUT(process->stream, RECORD_NOTE, NUMBER(NOTE_WARNING), TEXT(text));
}

static void copy_block(Process *process, uint32_t index, bool takes_unfilled) {
    RegionLog *log = &process->regions;
    Ledger *ledger = log->ledger;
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
    const Ledger *ledger = process->regions.ledger;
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
    if (has_regions(process)) copy_blocks(process, false);
}

void regions_flush(Process *process, bool is_last) {
    RegionLog *log = &process->regions;
    if (is_last && process->channel->libraries_refused)
        STREAM_PUT(process->stream, RECORD_NOTE, NUMBER(NOTE_WARNING),
                   TEXT("A process loaded two copies of libflopwatch, and the regions of the "
                        "second are missing; link all its parts against one."));
    const bool is_used = has_regions(process);
    if (is_last && process->channel->ledger_state != LEDGER_UNUSED && !log->ledger)
        STREAM_PUT(
            process->stream, RECORD_NOTE, NUMBER(NOTE_WARNING),
            TEXT("The regions of a process are missing: there was no room to map them. Raise "
                 "`ulimit -v`."));
    if (!is_used) return;
    copy_blocks(process, true);
    if (!is_last && monotonic_ns() < log->next_flush_ns) return;
    ClockPair now = clock_pair_now();
    log->next_flush_ns = now.ns;
    now.ns += (uint64_t)process->channel->clock_lead_ns;
    log->next_flush_ns += flush_delay_ns(transcript_update(&log->transcript, now, is_last));
}
