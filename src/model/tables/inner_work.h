/* The measured work of calls made inside another. A sample names only its outermost call, so those
   inside it are found by the names on its stack. */
#pragma once

#include "model/tables/operations.h"

typedef struct {
    const Profile *profile;
    const char **routine_of; /* for each function, once it is known; "" if it is none */
    GArray *names;           /* scratch */
} InnerWork;

InnerWork inner_work_new(const Profile *profile);
void inner_work_clear(InnerWork *inner);

/* Adds a `part` of a sample in `outermost`, whose work is `work`, to the rows inside that. */
void inner_work_add(InnerWork *inner, OpRow *outermost, const Sample *sample, double part,
                    const Measured *work);
