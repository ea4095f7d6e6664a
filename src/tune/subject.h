/* What is tuned: anything that can be timed with a value. Tests invent it, and its clock. */
#pragma once

#include "base/base.h"

typedef enum {
    RUN_TIMED,
    RUN_FAILED,
    RUN_UNFIT, /* failed in a way that, unless some run has worked, no other value will mend */
    RUN_OVER_LIMIT,
    RUN_INTERRUPTED,
} RunEnd;

typedef struct {
    RunEnd end;
    double seconds; /* above 0 if it was timed */
    char *failure;  /* if it failed: what it did, as "exited with status 3". The caller frees it. */
} Run;

typedef struct Subject Subject;
struct Subject {
    Run (*run)(Subject *subject, int64_t value, double limit_s);
    double (*now_s)(Subject *subject);
    void (*free)(Subject *subject);
};

static inline double real_now_s(Subject *subject G_GNUC_UNUSED) {
    return (double)monotonic_ns() / 1e9;
}

static inline void subject_free(Subject *subject) {
    subject->free(subject);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)
