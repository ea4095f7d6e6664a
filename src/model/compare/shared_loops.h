/* A loop's work is divided among its samples. So a row that has only some of them has an error of
   sampling in its flops, and a row that has them all has none. */
#pragma once

#include "model/select/selection.h"

typedef struct {
    double self, total; /* variances of flops */
} SplitVariance;

/* One for each of `count` rows, where function f is in row_of[f]. A stack counts from its outermost
   `wanted` function on. The caller frees the array. */
SplitVariance *split_variances(const Selection *selection, const uint32_t *row_of,
                               const bool *wanted, uint32_t count);
