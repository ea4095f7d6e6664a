/* Any number of things in time, kept within a budget. When there are too many, neighbours of one
   lane and subject merge, at a resolution that doubles until they fit. Their sums stay exact. */
#pragma once

#include "base/base.h"

enum { STRETCH_SUMS = 10 };

typedef struct {
    uint32_t lane, subject;
    double start_s, end_s;
    double sums[STRETCH_SUMS];
    bool is_spread; /* its sums fell somewhere within it */
} Stretch;

typedef struct {
    GArray *all;
    double resolution_s; /* 0 until something has merged */
    unsigned budget, limit;
    GHashTable *latest; /* lane and subject -> index + 1 */
} Stretches;

Stretches stretches_new(unsigned budget);
void stretches_add(Stretches *stretches, const Stretch *more);
/* Meets the budget, unless there are more lanes and subjects than that, and sorts by lane, subject
   and start. */
void stretches_finish(Stretches *stretches);
/* The same order, with no merging. */
void stretches_sort(Stretches *stretches);
void stretches_clear(Stretches *stretches);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stretches, stretches_clear)
