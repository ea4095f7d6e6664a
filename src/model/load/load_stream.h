/* Adds the records of one stream to a profile. */
#pragma once

#include "model/core/profile.h"

typedef struct {
    uint64_t of_processes, of_code;
} StreamCounts;

typedef struct {
    uint64_t whole, in_part;
    uint64_t causes; /* LossCauses */
} LostCounts;

/* What the streams of one recording have in common, and add up to. */
typedef struct {
    uint32_t index;
    char *const *ranks; /* see profile_load_ranks */
    double cpu_s;       /* of the samples, kept or not */
    const char *run_id; /* NULL until a stream gives it */
    bool mixed;         /* some stream gave another */
    uint64_t lost_samples, refused_timers, cut_streams, open_processes, abandoned_processes;
    uint64_t untraced_regions, unrecorded_regions, merged_threads;
    StreamCounts written, found; /* by the recorders that have ended, and in the folder */
    LostCounts lost_processes;
} RecordingTotals;

bool load_stream(Profile *profile, const char *path, RecordingTotals *totals, GError **error);

/* A pool that spins during calls to which it gives no work is idle. Call it after the last stream.
 */
void release_unused_workers(Profile *profile);
