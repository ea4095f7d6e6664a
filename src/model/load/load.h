#pragma once

#include "model/core/profile.h"

/* Reads recordings into one profile, each on a time axis that starts at 0. What was lost or is in
   doubt goes into its warnings. NULL on failure.

   Unless `ranks` is NULL, it is a query's list, and other ranks keep no samples or library calls.
 */
Profile *profile_load_ranks(char *const *paths, char *const *source_map, char *const *ranks,
                            GError **error);

static inline Profile *profile_load(char *const *paths, char *const *source_map, GError **error) {
    return profile_load_ranks(paths, source_map, NULL, error);
}
