#include "recorder/connections/lost_processes.h"

#include "base/headroom.h"

#include <errno.h>

enum { WAS_RECORDED = 1, WAS_LOST = 2 };

static void add_fate(LostProcesses *lost, pid_t pid, uintptr_t fate) {
    if (!lost->fates) lost->fates = number_table_new(NULL);
    const uintptr_t before = (uintptr_t)g_hash_table_lookup(lost->fates, KEY(pid));
    if (before & fate) return;
    g_hash_table_insert(lost->fates, KEY(pid), KEY(before | fate));
    if (before == WAS_LOST) lost->whole--;
    if (before)
        lost->in_part++;
    else if (fate == WAS_LOST)
        lost->whole++;
    lost->is_unwritten |= ((before | fate) & WAS_LOST) != 0;
}

void lost_processes_note_recorded(LostProcesses *lost, pid_t pid) {
    add_fate(lost, pid, WAS_RECORDED);
}

static LossCause loss_cause(int cause) {
    switch (cause) {
    case ENOMEM:
        return memory_is_short_of_data() ? LOSS_DATA_SIZE : LOSS_ADDRESS_SPACE;
    case EMFILE:
    case ETOOMANYREFS: /* more are on their way than `ulimit -n` allows */
        return LOSS_DESCRIPTORS;
    case EFBIG:
        return LOSS_FILE_SIZE;
    case EPROTO:
        return LOSS_OTHER_RELEASE;
    case EAGAIN:
        return LOSS_RECORDER_BEHIND;
    default:
        return LOSS_OTHER;
    }
}

void lost_processes_note(LostProcesses *lost, pid_t pid, int cause) {
    add_fate(lost, pid, WAS_LOST);
    lost->causes |= loss_cause(cause);
    lost->is_unwritten = true;
}

void lost_processes_write(LostProcesses *lost, StreamWriter *run) {
    if (!lost->is_unwritten) return;
    lost->is_unwritten = false;
    STREAM_PUT(run, RECORD_LOST_PROCESSES, NUMBER(lost->whole), NUMBER(lost->in_part),
               NUMBER(lost->causes));
    stream_flush(run);
}

void lost_processes_clear(LostProcesses *lost) {
    g_clear_pointer(&lost->fates, g_hash_table_unref);
}
