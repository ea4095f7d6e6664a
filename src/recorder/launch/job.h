/* Which parallel job, if any, started this recorder. */
#pragma once

/* -1 outside MPI. */
int job_rank(void);

/* Text that all ranks of this launch share and other launches do not; NULL outside MPI. The caller
   frees it. */
char *job_identity(void);
