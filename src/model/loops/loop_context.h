/* What else ran while a loop did, and between its visits: both change what the caches hold. */
#pragma once

#include "model/select/selection.h"

typedef struct {
    unsigned threads;       /* that ran it at once on one host; at least 1 */
    unsigned least_threads; /* the same, if they came to it as far apart as they could have */
    double evicting_bytes;  /* that another loop touches between two of its passes over its data */
} LoopContext;

/* For each loop, in the selection's time window. Threads and regions that are not selected use the
   machine too, and so they count. The caller frees it. */
LoopContext *loop_contexts(const Selection *selection);
