#include "recorder/state/process_state.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

bool process_is_alive(const Process *process) {
    char byte = 0;
    if (process->memory_fd < 0) return kill(process->pid, 0) == 0 || errno != ESRCH;
    /* Address 0 is an error in a live address space, and the end of the file in a dead one. */
    return pread(process->memory_fd, &byte, 1, 0) != 0;
}

void process_put(void *process, RecordType type, const Field *fields, size_t count) {
    stream_put(((Process *)process)->stream, type, fields, count);
}
