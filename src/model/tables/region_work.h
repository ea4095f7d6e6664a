/* The work that was measured in regions, and whether it bears out what they declare. */
#pragma once

#include "model/tables/regions.h"

/* As region_rows_build, with each row's `measured`, `measured_rate` and `is_misdeclared`. A region
   has the work of the regions inside it, and of the workers that served it. */
GArray *region_rows_with_work(const Selection *selection);

static inline bool region_row_declares_work(const RegionRow *row) {
    return row->totals.flops > 0 || row->totals.bytes > 0;
}
