/* The rows of `flopwatch diff`: what two sets of runs have, matched by name, and what changed. */
#pragma once

#include "model/compare/measures.h"
#include "model/compare/work_change.h"

enum { DEFAULT_DRIFT_PERCENT = 50 };

typedef struct {
    double confidence; /* that all the intervals hold, 0 to 1 */
    double drift;      /* see Design; negative to let the runs decide */
    double min_share;  /* a smaller row is not compared */
} ComparisonOptions;

/* Work for each second. The ratios are after over before. */
typedef struct {
    WorkKind unit;
    double before, after;
    double ratio, ratio_low, ratio_high;
    Verdict verdict;
} RateChange;

typedef struct {
    MeasureKind kind;
    const char *name;
    Series time;
    long double work[2][WORK_KINDS]; /* the means, before and after */
    Series time_per_work;            /* its runs are NULL unless every run did some work */
    RateChange rate;                 /* likewise */
    WorkChange measured;
} Change;

/* What the intervals allow for, beside the scatter and sampling error that the runs show. */
typedef enum {
    BASIS_MEASURED, /* nothing: there are enough runs, taken by turns on one machine */
    BASIS_STATED,   /* the user's drift */
    /* The default drift, because of: */
    BASIS_FEW_RUNS,
    BASIS_UNKNOWN_ORDER,
    BASIS_OTHER_HOSTS,
    BASIS_NOT_BY_TURNS,
} Basis;

typedef struct {
    GPtrArray *runs; /* RunMeasures: those before, then those after */
    Design design;
    Basis basis;
    double min_share;
    Series whole;
    WorkChange whole_measured;
    GPtrArray *changes; /* by kind, and then the largest difference first */
    unsigned small_rows;
    GPtrArray *warnings;
} Comparison;

/* Takes a reference to `runs`, of which the first `before` are from before. */
Comparison *comparison_new(GPtrArray *runs, unsigned before, const ComparisonOptions *options);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

static inline const RunMeasures *comparison_run(const Comparison *comparison, unsigned index) {
    return comparison->runs->pdata[index];
}

static inline bool change_has_verdict(const Change *change) {
    return change->time.contrast.verdict || change->rate.verdict;
}

/* The fewest runs a side with which the basis can be BASIS_MEASURED. */
unsigned comparison_runs_needed(const Comparison *comparison);

typedef enum { GATE_PASS, GATE_UNDECIDED, GATE_FAIL } GateVerdict;

/* Whether the whole is shown to be, or not to be, more than 1 + `limit` times what it was. */
GateVerdict comparison_gate(const Comparison *comparison, double limit);
