/* Where regions go, and which of them are recorded. */
#pragma once

#include "abi/region_sink.h"
#include "inprocess/api/flopwatch.h"

#include <stdbool.h>

/* A program that writes its own files must still do so under `flopwatch run`. So there are two
   sinks, and each region goes to those that are open. */
enum { SINK_OF_PROFILER, SINK_OF_LIBRARY, SINK_COUNT };

extern const RegionSink *_Atomic sinks[SINK_COUNT];
extern const RegionSink *_Atomic only_sink; /* NULL unless exactly one is open */

/* These two need the lock. The markers record nothing until the second. */
void sinks_add(unsigned which, const RegionSink *sink);
void sinks_start_recording(void);

/* Whether the category is enabled, recorded or not. */
bool library_wants(uint32_t category);
