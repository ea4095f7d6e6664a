/* Whether a row's measured flops changed between two sets of runs, and so whether a change in its
   time comes from doing more work or from doing it more slowly. */
#pragma once

#include "model/compare/contrast.h"
#include "model/select/measured.h"

typedef enum {
    FLOPS_UNDECIDED,
    FLOPS_MORE,
    FLOPS_LESS,
    FLOPS_SAME, /* within their uncertainty, which is small, and cannot explain the time */
} FlopsVerdict;

typedef struct {
    /* Its "seconds" are GFLOP. Its runs are NULL unless every run's were measured well enough. */
    Series gflop;
    FlopsVerdict verdict;
    Verdict speed; /* of the work: whether the time changed by more than the flops can explain */
} WorkChange;

WorkChange work_change_new(const Measured *runs, unsigned count);

/* Sets the verdicts. times[i] belongs to changes[i], and the first is the whole run's. */
void work_changes_judge(const Design *design, WorkChange *const *changes,
                        const Contrast *const *times, unsigned count);
