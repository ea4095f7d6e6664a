/* Counts the processes that asked to be recorded and could not be. One that execs asks again, so
   it may be missing only in part. */
#pragma once

#include "format/writer.h"

#include <sys/types.h>

typedef struct {
    GHashTable *fates; /* by pid; made on first use */
    uint64_t whole, in_part;
    uint64_t causes; /* LossCauses */
    bool is_unwritten;
} LostProcesses;

void lost_processes_note_recorded(LostProcesses *lost, pid_t pid);
/* `cause` is an errno; EPROTO stands for the sampler of another release. */
void lost_processes_note(LostProcesses *lost, pid_t pid, int cause);

/* Writes the counts, if they have changed. */
void lost_processes_write(LostProcesses *lost, StreamWriter *run);
void lost_processes_clear(LostProcesses *lost);
