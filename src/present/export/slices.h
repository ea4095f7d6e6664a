/* The events of a Chrome trace: regions, library calls and sampled stacks, as slices of time. */
#pragma once

#include "model/select/selection.h"

/* In the order that a thread's tracks are shown. */
typedef enum { TRACK_REGIONS, TRACK_ADDED, TRACK_CALLS, TRACK_SAMPLES, TRACK_KINDS } TrackKind;

typedef struct {
    bool omits[TRACK_KINDS];
    uint32_t max_slices;
} SliceOptions;

typedef struct {
    int64_t start_ns, end_ns;
    uint64_t flops, bytes;
    uint32_t thread;
    uint32_t subject; /* a region, an operation or a location, by its kind */
    uint32_t depth;   /* settles which of two with the same times is inside */
    uint32_t lane;    /* above 0 for one that overlaps another without being inside it */
    uint8_t kind;
    bool is_cut, is_unfinished;
} Slice;

typedef struct {
    GArray *slices;
    uint64_t dropped; /* by the budget */
    int64_t longest_dropped_ns;
    long double unplaced_calls; /* outermost library calls that were counted, but have no times */
    double unplaced_calls_s;
    double unplaced_samples_s; /* time that no sample saw */
    double latest_sample_s;    /* how long after its own time a sample is drawn, at worst */
} Slices;

/* The longest that fit the budget, in no order. */
Slices slices_gather(const Selection *selection, const SliceOptions *options);
void slices_clear(Slices *slices);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Slices, slices_clear)

enum { MOST_LANES = 256 }; /* of one track */

/* Sorts slices by track and start, and gives them lanes in each of which they nest strictly. One
   that fits in none gets the lane MOST_LANES. Returns how many did. */
unsigned slices_nest(GArray *slices);
