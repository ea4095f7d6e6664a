/* How times differ between two sets of runs, with intervals that all hold at once.

   Each interval is Welch's, on the scatter between runs or the sampling error if that is greater,
   and the chance of being wrong is divided among the intervals (Bonferroni). That relies on runs
   being normal and independent, and a machine's are neither. So one of two things is added:

   - With enough runs, every interval is stretched until hardly any other way of dealing the runs
     into two sides would show a change either (Westfall and Young's max-T). That needs no
     assumption about the scatter's shape, but only that the sides had the same luck with drift.
   - Otherwise the caller states a drift, which is taken off any change before it counts. */
#pragma once

#include "base/base.h"

/* One time in one run. */
typedef struct {
    double seconds;
    double error_s; /* the standard error of sampling */
    /* Threads were ready but kept off the CPU for `delay_s`, any of which could have fallen in this
       time. `running_s` is their CPU time in it, or 0 if the delay may belong elsewhere. */
    double delay_s, running_s;
} Observation;

typedef enum { VERDICT_NONE, VERDICT_SLOWER, VERDICT_FASTER } Verdict;

typedef struct {
    double before_s, after_s;            /* means */
    double low_s, high_s;                /* of after minus before */
    double ratio, ratio_low, ratio_high; /* after over before; may be infinite */
    Verdict verdict;
} Contrast;

typedef struct {
    Observation *runs; /* those before, then those after */
    bool is_repeat;    /* of another series, so that it adds no chance of being wrong */
    Contrast contrast;
} Series;

/* The whole averages over kinds of work. A row may be all of one, such as waiting for memory. */
enum { ROW_DRIFT_FACTOR = 2 };

typedef struct {
    unsigned before, after; /* runs */
    double false_alarms;    /* the chance that any interval is wrong */
    double drift;           /* one side's whole may take 1 + drift times as long by chance */
} Design;

/* Whether there are enough ways to deal the runs into sides for the stretching to keep its promise.
 */
bool design_has_enough_runs(const Design *design);

/* Sets each contrast. The first series is the whole run's, and has half of the chance to itself. */
void contrast_all(const Design *design, Series *const *series, unsigned count);
