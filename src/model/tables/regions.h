/* The rows of the regions view. */
#pragma once

#include "model/select/selection.h"

typedef struct {
    uint32_t region;
    int32_t parent; /* a row, or -1 */
    uint32_t depth;
    RegionTotals totals;
    double self_s;
    double markers_s; /* the part of its time that is the markers' own cost */
    double shortest_measurable_s;
    bool
        is_cut; /* by the time window, which shares out its work by time, or leaves its calls out */

    /* See region_work.h. */
    Measured measured;
    MeasuredRate measured_rate;
    double split_variance; /* of its measured flops, from sampling loops that also run elsewhere */
    bool is_misdeclared;   /* its declared flops are far from the measured */
} RegionRow;

/* Each row is followed by those inside it, the longest first. Instants are rows too. */
GArray *region_rows_build(const Selection *selection);

/* These are 0 where they have no meaning. */
double region_flops_per_s(const RegionTotals *totals);
double region_bytes_per_s(const RegionTotals *totals);

bool region_row_is_too_short(const RegionRow *row);
/* The markers inside it take a large part of its time. */
bool region_row_is_inflated(const RegionRow *row);

/* The greatest among the selection's processes; 0 if unknown. */
double regions_marker_cost_s(const Selection *selection);

/* The selection's ProfileCounters by name, added up over the processes. */
GArray *counters_build(const Selection *selection);

/* Gives threads that were not sampled a sample for each region's self time in the query's window,
   so that every view and export has something to show. */
void regions_stand_in_for_samples(Profile *profile, const Query *query);

/* Whether a row above it has the same name, and so already counts its time. */
bool region_row_is_in_namesake(const Profile *profile, const GArray *rows, const RegionRow *row);
