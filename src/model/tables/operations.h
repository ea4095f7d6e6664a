/* The rows of the ops view: library calls, added up. */
#pragma once

#include "model/select/selection.h"

typedef enum { BY_SHAPE, BY_ROUTINE, BY_LINE } Grouping;

/* Counts are exact up to 2^64, unless a time window cuts through calls. */
typedef struct {
    long double calls, flops, bytes;
    double seconds;    /* elapsed in the calls, summed over them */
    bool lacks_flops;  /* some of the calls have no formula */
    bool is_estimated; /* its time is, from a random part of the calls */
} OpTotals;

typedef struct OpRow OpRow;
struct OpRow {
    const ProfileOperation *operation; /* the first of those that it adds up */
    bool has_one_shape;
    int32_t
        caller; /* a location in the user's code; NO_LOCATION if unknown, or if there are several */
    OpTotals totals;
    GPtrArray *inner; /* OpRows by routine */

    /* From samples, in CPU seconds over all threads. */
    double work_s, waiting_s;
    uint64_t samples;
    Measured measured;          /* with its workers */
    MeasuredRate measured_rate; /* that, over the time elapsed in the calls */
    double seen_s; /* of an inner call: the elapsed time in which stacks had its name */
    uint64_t
        samples_in_plain_loops; /* in the entry function of a matrix product, not in a kernel */
    uint32_t threads;           /* that took part in a call */
    GHashTable *helpers;        /* while building */
};

/* Such as "64×64×64 NT", and "dgemm 64×64×64 NT". The caller frees them. */
char *operation_shape_text(const ProfileOperation *operation);
char *operation_title(const ProfileOperation *operation, bool has_shape);

/* The part of outermost calls that the selection takes, from 0 to 1, if it takes their thread. */
double calls_part(const Selection *selection, const Calls *calls);

/* The outermost calls of the selection's threads and time window, the longest first. */
GPtrArray *op_rows_build(const Selection *selection, Grouping grouping);

/* Both groupings, for a report with several parts. Each takes a pass over all the samples. */
typedef struct {
    GPtrArray *by_shape, *by_routine;
} OpTables;

OpTables op_tables_build(const Selection *selection);
void op_tables_clear(OpTables *tables);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OpTables, op_tables_clear)

/* Work over threads times elapsed time, with its 95% interval. False if there are too few samples.
 */
bool op_row_efficiency(const OpRow *row, Share *efficiency);

/* These are 0 where they have no meaning. */
double op_row_gflops(const OpRow *row);
double op_row_gigabytes_per_s(const OpRow *row);

/* The clock reads are a large part of such a call. */
bool op_row_is_too_short(const OpRow *row);
