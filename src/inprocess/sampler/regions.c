#include "inprocess/sampler/regions.h"

#include "inprocess/hooks/thread_calls.h"
#include "inprocess/sampler/connection.h"

static _Atomic bool is_open;

static void open_ledger(void) {
    ledger_open(connection_map_ledger(), !(runtime.options & OPTION_NO_TRACE));
}

/* A second copy of the library would give the same ids to other names. */
const RegionSink *flopwatch_open_region_book(void) {
    if (!runtime_is_recording() || runtime.options & OPTION_NO_REGIONS) return NULL;
    if (atomic_exchange(&is_open, true)) {
        runtime.channel->libraries_refused++;
        return NULL;
    }
    open_ledger();
    return &ledger_sink;
}

void regions_restart_in_child(void) {
    if (is_open) open_ledger();
}

void ledger_on_new_thread(void) {
    calls_note_regions();
}

void ledger_on_full_block(TraceBlock *block) {
    enum { BLOCKS_PER_CALL = 64 };
    if (block->serial % BLOCKS_PER_CALL == 0 && runtime.recorder_pid > 0 && runtime_is_recording())
        KERNEL_CALL(SYS_kill, runtime.recorder_pid, DOORBELL_SIGNAL);
}
