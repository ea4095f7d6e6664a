/* Most intervals between samples are not counted. Each takes its rates of work from a like interval
   that was: its donor. */
#pragma once

#include "model/bursts/time_split.h"

typedef struct Donor Donor;
struct Donor {
    const RecordedBurst *burst;
    const Sample *start, *end; /* `end` may be NULL */
    bool stays;                /* see interval_stays */
    unsigned component;        /* if not 0, it tells only of this one; see choose_cut_components */
    double own_share;          /* of its time, in the component that it starts in */
    /* What its work takes in the original code, and the relative error of that which it shares with
       those that start in the same loops. */
    double seconds, shared_error;
    double lost_s;               /* by running in the copy, in which time the thread did no more */
    const Donor *before, *after; /* among those, if they are alike in `stays` */
};

typedef struct Donors Donors;

/* The bursts must have been sorted. */
Donors *donors_new(const ProcessBursts *process);
void donors_free(Donors *donors);

const TimeSplit *donors_split(const Donors *donors);
/* Whether a component is measured by cut bursts. */
bool donors_is_cut(const Donors *donors, unsigned component);

/* For the interval from `sample`, one of the thread's, to `next`, which may be NULL. NULL if no
   burst is like it. */
const Donor *donors_find(const Donors *donors, uint32_t thread, const Sample *sample,
                         const Sample *next);

/* Whether an interval ends in the loop that it starts in, or in one that takes quick turns with it.
 */
bool interval_stays(const Donors *donors, const Sample *sample, const Sample *next);

/* Whether a donor's count for a loop is to be used. */
bool donor_tells_of(const Donors *donors, const Donor *donor, uint32_t loop);

/* slowdown.c */

/* What a burst's work takes in the original code, before its samples are heard. */
double burst_assumed_seconds(const RecordedBurst *burst);

/* Sets `seconds` and `shared_error` in donors that run the same code. */
void donors_correct_for_slowdown(const GPtrArray *alike);

/* One page fault or one switch of threads can take most of a cut burst. Among those of one
   component, this lets none be much slower than its neighbours. */
void donors_limit_stalls(const GPtrArray *alike);
