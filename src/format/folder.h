/* Claims the folder for a run. The ranks of one job share it, with no lock; an earlier run's
   folder is renamed, never overwritten or added to. */
#pragma once

#include "format/writer.h"

typedef struct {
    char *path;
    int fd;
    char *run_id;
    char *moved_to;    /* where an earlier recording went, or NULL */
    char *run_name;    /* of this recorder's own stream */
    StreamWriter *run; /* that stream; the caller closes it */
} Folder;

/* `job` is the same text in all ranks of one launch, or NULL, with `rank` -1, outside one. */
bool folder_claim(Folder *folder, const char *path, const char *job, int rank, GError **error);

/* Where the folder is now, since a later run or the user may have moved it; NULL if it has been
   deleted. The caller frees it. */
char *folder_locate(const Folder *folder);

/* Whether this recorder's stream is still in it. */
bool folder_has_run(const Folder *folder);

/* Removes this recorder's stream, and the folder if that was all it held. */
void folder_abandon(const Folder *folder);

void folder_release(Folder *folder);
