/* How times differ between two sets of runs, with intervals that all hold at once.

   Each interval is Welch's, on the scatter between runs or the sampling error if that is greater,
   and the chance of being wrong is divided among the intervals (Bonferroni). That relies on runs
   being normal and independent, and a machine's are neither. So one of two things is added:

   - With enough runs, every interval is widened until hardly any other way of splitting the runs
     into two sides would show a change either (Westfall and Young's max-T). That assumes nothing
     about the scatter's shape, only that the machine's drift affected both sides alike.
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
    bool is_repeat;    /* of another series, so it takes no part of `false_alarms` */
    Contrast contrast;
} Series;

/* A row drifts more than the whole run, which mixes kinds of work. A row may be all of the kind
   that drifts most, such as waiting for memory. */
enum { ROW_DRIFT_FACTOR = 2 };

typedef struct {
    unsigned before, after; /* runs */
    double false_alarms;    /* the chance that any interval is wrong */
    double drift;           /* one side's whole may take 1 + drift times as long by chance */
} Design;

/* Whether the runs can be split into sides in enough ways for max-T to reach the confidence. */
bool design_has_enough_runs(const Design *design);

/* Sets each contrast. The first series is the whole run's. It is allowed half of `false_alarms`,
   and the other series share the other half equally. */
void contrast_all(const Design *design, Series *const *series, unsigned count);
