/* Starts and resets the recording of regions. */
#pragma once

#include "abi/region_sink.h"

/* Tells a sink the names so far, measures the markers, and starts recording. Under the lock. */
void library_open_sink(unsigned which, const RegionSink *sink);
