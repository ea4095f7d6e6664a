/* Which parallel job, if any, started this recorder. */
#pragma once

#include "base/base.h"
#include "base/rank.h"

Rank job_place(void);

/* For an unknown launcher. Each may be NULL; the first two are numbers, or variables' names. They
   go into the environment, where the program's runtime finds them too. */
bool job_name_place(const char *rank, const char *ranks, const char *job, GError **error);

/* Text that all ranks of this launch share and other launches do not; NULL outside MPI. The caller
   frees it. */
char *job_identity(void);
