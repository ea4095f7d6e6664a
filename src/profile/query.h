/* What the user asked to see. It means the same in every view and export. */
#pragma once

#include "profile/profile.h"

typedef enum { TIME_WALL, TIME_CPU } TimeKind;

typedef struct {
    TimeKind time;
    double start_s, end_s;
    char **ranks;   /* numbers and ranges such as "2-5"; NULL for all */
    char **threads; /* those, thread ids or names; NULL for all */

    bool hide_libraries;
    char **hide, **keep; /* patterns for the names of modules */
    bool fold_recursion;
    bool by_address; /* keep the addresses in a function apart */
} Query;

static inline Query query_everything(void) {
    return (Query){.end_s = G_MAXDOUBLE};
}

/* The indices (uint32_t) of the threads asked for. NULL if an item matches none. */
GArray *query_threads(const Query *query, const Profile *profile, GError **error);

bool query_hides(const Query *query, const ProfileModule *module);

/* The part of `sample` that lies in the time window, from 0 to 1. */
double query_overlap(const Query *query, const Sample *sample);
