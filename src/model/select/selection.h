/* The samples that a query picks, merged into paths with their hidden frames taken out. */
#pragma once

#include "model/select/query.h"
#include "model/select/tally.h"

enum {
    STATE_WAITING = STATE_COUNT, /* running, but only to wait for another thread */
    STATE_QUEUED,                /* counted as blocked, but only for want of a CPU */
};

/* What a thread was doing beneath the last visible frame. */
typedef struct {
    int32_t callee; /* the hidden function that it called, or NO_FUNCTION */
    uint16_t wait;
    uint8_t state;
    bool callee_is_inlined;
} Activity;

typedef struct {
    uint32_t first_frame, frame_count; /* outermost first; never empty */
    Activity activity;
    bool is_incomplete;
    Tally tally;
} Path;

/* What one sample added to a path. */
typedef struct {
    uint32_t sample, path;
    double seconds;
} Visit;

/* How the picked samples were taken, and how they turned out. These do not depend on the kind of
   time asked for, except that CPU time leaves out blocked samples. */
typedef struct {
    uint64_t by_ending[STACK_ENDING_COUNT];
    uint64_t by_state[STATE_COUNT];
    uint64_t by_perf;
    uint64_t searched;
    double sampled_cpu_s, sampled_blocked_s;
    double end_s;                /* of the last sample */
    double queued_s, unplaced_s; /* for a CPU, in all threads; and the part without a stack */
} Quality;

typedef struct {
    Profile *profile;
    const Query *query;
    GArray *threads, *processes; /* uint32_t, in order */
    bool *in_region;             /* for each region; NULL if the query names none */
    GArray *paths;
    GArray *frames; /* locations (uint32_t) */
    GArray *visits; /* thread by thread; empty unless the query keeps them */
    Tally *leaves;  /* if lines are kept apart: by location, the time spent running just there */
    uint32_t leaf_count;
    Population population;
    Quality quality;
    CountingMode counting; /* the highest among its processes */
    Measured unsampled;    /* its part of the loops in which no sample fell */
    Measured *by_loop;     /* all its work, if it has counting and lines are kept apart */
    double longest_s;      /* the most elapsed time that it takes of any one thread */
    double team;           /* threads for each one with elapsed time; 1 unless workers are folded */
} Selection;

/* Takes a reference to `threads`. May add markers to `profile`. */
Selection *selection_new(Profile *profile, const Query *query, GArray *threads);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

bool selection_has_thread(const Selection *selection, uint32_t thread);

static inline bool selection_has_region(const Selection *selection, uint32_t region) {
    return !selection->in_region || selection->in_region[region];
}

/* The part of a sample that the selection takes, from 0 to 1, if it takes its thread. */
double selection_part(const Selection *selection, const Sample *sample);

/* The time that this part adds to a path. For its work, see work_of_sample. */
Tally selection_tally(const Selection *selection, const Sample *sample);

/* What a sample with this tally adds to the squared weights of its stratum. */
double selection_squared_weight(const Selection *selection, const Sample *sample,
                                const Tally *tally);

/* All of its measured work, with that of the loops in which no sample fell. */
Measured selection_work(const Selection *selection);

/* Whether it has enough flops for their rates to be worth a column. */
bool selection_has_arithmetic(const Selection *selection);

/* The part of its processes' CPU time, over the whole run, that ran in counting copies. */
double selection_counted_share(const Selection *selection);

/* A row's measured work over its own `seconds`: so the rate of one thread, with the workers that
   are folded into it. */
MeasuredRate selection_rate(const Selection *selection, const Tally *tally);

static inline const ProfileProcess *selection_process(const Selection *selection, unsigned index) {
    return AT(selection->profile->processes, ProfileProcess,
              *AT(selection->processes, uint32_t, index));
}

/* An array of threads for each rank, in order. Without ranks, all the threads are one. */
GPtrArray *selection_threads_by_rank(const Selection *selection);

static inline uint32_t path_frame(const Selection *selection, const Path *path, uint32_t depth) {
    return *AT(selection->frames, uint32_t, path->first_frame + depth);
}

/* Frames with the same key go in the same row. */
uint32_t selection_key(const Selection *selection, uint32_t location);
