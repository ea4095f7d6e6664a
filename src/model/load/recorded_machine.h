/* The measurement of the machine on which a profile was made. Nothing here measures. */
#pragma once

#include "machine/machine.h"
#include "model/core/profile.h"

/* Sets *machine, which the caller frees, from the first of: the file at `path`, if one is given;
   the recording; this user's saved measurement of the same kind of machine. The last two are for
   the hosts of `processes`, which are indexes. It is NULL if there is none. Fails only if the file
   at `path` cannot be used. */
bool profile_find_machine(Profile *profile, const GArray *processes, const char *path,
                          MachineFacts **machine, GError **error);
