#pragma once

#include "profile/profile.h"

/* Reads recordings into one profile, each on a time axis that starts at 0. What was lost or is in
   doubt goes into its warnings. NULL on failure. */
Profile *profile_load(char *const *paths, char *const *source_map, GError **error);
