/* Library calls and regions with declared work, each against the most that the machine can do. */
#pragma once

#include "machine/machine.h"
#include "model/tables/operations.h"

typedef struct {
    const OpRow *operation; /* or NULL, for a region */
    uint32_t region;
    char *title;
    double calls, seconds, flops, bytes;
    Precision precision;
    GArray *sizes;            /* CallSizes, the smallest first */
    double distinct_part;     /* of a call's bytes, the part that is its working set */
    double working_set_bytes; /* the mean of the calls under the roof that is named */
    unsigned threads;         /* of one call */
    unsigned sharers;         /* callers that shared the caches and memory */
    Roof roof;                /* of one caller, with `seconds` for all the calls */
    bool has_several_roofs;   /* `roof` sums them, and names the one with the most seconds */
    bool is_rough;            /* its time is too short to measure well */
    bool has_guessed_threads; /* its rate needs more threads than the samples showed */
    bool is_impossible;       /* so its count is wrong */
    bool fits_single;         /* it would be possible in single precision */
} RooflineRow;

typedef struct {
    GArray *rows;          /* the greatest saving first, and impossible ones last */
    GPtrArray *operations; /* the arrays of OpRows that the rows point into */
    bool may_be_low;       /* the machine was busy while it was measured */
} Roofline;

/* Takes a reference to `by_shape`, the selection's OpRows. Regions do not declare a precision, so
   they are taken to have `region_precision`. Without a machine there are no rows. */
Roofline roofline_build(const Selection *selection, GPtrArray *by_shape,
                        const MachineFacts *machine, Precision region_precision);
/* Moves in the rows of another kind of host, after its own. */
void roofline_take(Roofline *roofline, Roofline *other);
void roofline_clear(Roofline *roofline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Roofline, roofline_clear)

/* The rate over the roof's: above 1 if it passes the roof. */
static inline double roofline_share(const RooflineRow *row) {
    return row->roof.seconds / row->seconds;
}

static inline double roofline_saving_s(const RooflineRow *row) {
    return MAX(row->seconds - row->roof.seconds, 0);
}

typedef struct {
    double share; /* 0 if it has no roof */
    bool is_impossible;
} Attained;

/* `row` may add up several shapes. */
Attained roofline_of_operation(const Roofline *roofline, const OpRow *row);
Attained roofline_of_region(const Roofline *roofline, uint32_t region);
