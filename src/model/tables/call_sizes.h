/* Calls, divided by how many bytes each of them moved. Which cache holds a call's data depends on
   its own size, and not on the mean of all. */
#pragma once

#include "model/select/selection.h"

/* The CallSizes, the smallest first, of each of the selection's regions, by region. */
GHashTable *region_call_sizes(const Selection *selection);

/* Adds calls that are all about as large to `sizes`, which stays in order. `part` is how much of
   them a time window takes. */
void call_sizes_add(GArray *sizes, CallSize calls, double part);
