/* A thread's time in each component is known twice: from its samples, and from the donors that its
   intervals take after. This weighs the two by their precision, and scales the work to match. */
#pragma once

#include "model/bursts/donors.h"
#include "model/bursts/loop_sums.h"

typedef struct {
    const Donors *donors;
    const TimeSplit *split;
    const ProcessBursts *process;
    double seconds[MAX_COMPONENTS], variance[MAX_COMPONENTS]; /* by the donors */
    /* How each of those moves with the logarithm of each component's cost. */
    double slopes[MAX_COMPONENTS][MAX_COMPONENTS];
} Reconciliation;

/* The intervals that take after the donor add up to `seconds`, and their squares to `squares`. */
void reconcile_add_donor(Reconciliation *times, const Donor *donor, double seconds, double squares);

void reconcile(const Reconciliation *times, LoopSums *sums);
