/* How the ranks of a job differ. */
#pragma once

#include "model/select/selection.h"

/* Of a rank's main thread, or of the threads asked for. The parts add up to `elapsed_s`. */
typedef struct {
    int64_t rank;
    const char *host;
    double elapsed_s, working_s, waiting_s /* in MPI */, starting_s /* and stopping MPI */;
    double unplaced_s;        /* queued for a CPU, and not seen to be in MPI */
    double margin_s;          /* the 95% margin of `working_s` */
    double sampling_margin_s; /* the same, had no time been unplaced */
    double queued_s;          /* for a CPU, in all the parts */
    double queued_working_s;
} RankTime;

typedef enum { SPREAD_FUNCTION, SPREAD_MPI, SPREAD_REGION, SPREAD_KINDS } SpreadKind;

/* Total time over the ranks; a rank that has none counts as 0. */
typedef struct {
    SpreadKind kind;
    const char *group, *name, *title;
    double min_s, mean_s, max_s;
    int64_t min_rank, max_rank;
    double margin_s;                 /* of `max_s`; 0 for a region */
    double flops_per_s, bytes_per_s; /* the sum of the ranks' rates */
    uint32_t ranks_seen;
} Spread;

typedef struct {
    GArray *times;           /* RankTimes, by rank */
    GArray *spreads;         /* by kind, and then the greatest `max_s` first */
    bool has_mpi;            /* some sample was in it */
    int32_t slowest;         /* the RankTime that holds the others up, beyond chance; or -1 */
    int32_t most_crowded;    /* one that would be `slowest`, but for its time queued; or -1 */
    double others_working_s; /* their mean */
    double saving_s;         /* if the work were shared evenly */
} Ranks;

/* A program without MPI is one rank. */
Ranks ranks_build(const Selection *selection);
void ranks_clear(Ranks *ranks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ranks, ranks_clear)

/* A sentence about `slowest`, or `most_crowded`. The caller frees it. */
char *ranks_describe_crowded(const Ranks *ranks);
char *ranks_describe_slowest(const Ranks *ranks);
