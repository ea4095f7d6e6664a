/* Reads the shape of a BLAS or LAPACK call from its arguments. */
#pragma once

#include "inprocess/hooks/thread_calls.h"

/* The low half of a 64-bit integer is right for any matrix that fits in memory. Only a vector's
   length can need the rest. */
static inline bool may_be_wide(const Hook *hook) {
    return hook->plan.is_wide || (hook->family->flags & FAMILY_TAKES_LONG_VECTORS &&
                                  hook->library->has_wide_integers != ANSWER_NO);
}

CallHandler linear_algebra_on_entry;
