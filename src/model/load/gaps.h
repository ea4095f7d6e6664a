/* Dates the time that no sample saw: it lies in the gaps that a thread's samples leave. */
#pragma once

#include "model/load/weights.h"

typedef struct {
    unsigned before; /* the index of the sample that follows it */
    double end_s;
    double share; /* of all the unsampled time */
} Gap;

/* The samples must have been weighed. Returns Gaps in order, whose shares add up to 1. The last one
   follows all samples, and has what is too little or too scattered to date. */
GArray *find_gaps(const GArray *raw_samples, TimeSpan life, double unsampled_s, double period_s);
