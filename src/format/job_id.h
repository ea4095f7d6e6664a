/* Tells the ranks of one MPI job from those of another. The recorder and libflopwatch share this,
   so it uses libc only. */
#pragma once

typedef struct {
    char text[17];
} JobId;

/* A digest of the launcher's names for this process's job, or "" if it gives none. A digest, since
   one of the names is a secret key and recordings get shared. MPICH's launcher sets no name,
   so its address serves; it may be NULL. */
JobId job_id_from_environment(const char *hydra_address);
