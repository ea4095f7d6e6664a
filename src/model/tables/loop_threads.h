/* How many threads ran a loop at once, and so shared a host's caches and memory. */
#pragma once

#include "model/select/selection.h"

/* For each loop, in the selection's time window; at least 1. Threads that are not selected share
   the machine too, and so they count. The caller frees it. */
uint32_t *threads_by_loop(const Selection *selection);
