/* Every interval of the regions. A recording's are read from its files each time, never kept. */
#pragma once

#include "model/select/selection.h"

typedef void TakeInterval(const Interval *interval, void *context);

/* Gives one process's intervals of the selection's threads and regions, cut to its time window.
   Those of a thread come in order of ending, but for the unfinished. */
void trace_walk_process(const Selection *selection, uint32_t process, TakeInterval *take,
                        void *context);

/* The same for each process in turn. */
void trace_walk(const Selection *selection, TakeInterval *take, void *context);

/* The least that any of the selection's processes with regions has. TRACE_NONE if there is none. */
TraceCoverage trace_coverage(const Selection *selection);
