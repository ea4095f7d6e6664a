#include "inprocess/api/control.h"

#include "inprocess/api/counters.h"
#include "inprocess/api/flopwatch.h"
#include "inprocess/api/lock.h"
#include "inprocess/api/markers.h"
#include "inprocess/api/names.h"
#include "inprocess/api/own_ledger.h"
#include "inprocess/api/sinks.h"

#include <errno.h>

void library_open_sink(unsigned which, const RegionSink *sink) {
    names_define_all(sink);
    sinks_add(which, sink);
    markers_measure();
    sinks_start_recording();
}

int fw_start(fw_mode mode) {
    if (mode != FW_ACCUMULATE && mode != FW_TRACE) return EINVAL;
    library_lock();
    int error = 0;
    if (own.ledger) {
        /* A trace that began late would not match its totals. */
        if (mode == FW_TRACE && !own.ledger->is_tracing) error = EALREADY;
    } else if (!(error = own_ledger_open(mode == FW_TRACE))) {
        library_open_sink(SINK_OF_LIBRARY, &ledger_sink);
    }
    library_unlock();
    return error;
}

void fw_reset(void) {
    library_lock();
    counters_reset();
    own_ledger_reset();
    for (unsigned i = 0; i < SINK_COUNT; i++)
        if (sinks[i]) sinks[i]->reset();
    library_unlock();
}
