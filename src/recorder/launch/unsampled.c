#include "recorder/launch/unsampled.h"

#include "base/headroom.h"
#include "recorder/launch/preflight.h"
#include "recorder/state/process_state.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHORTEST_GAP_NS = 40000000, LONGEST_GAP_NS = 2000000000, MAX_NOTES = 5 };

typedef enum { PID_UNRELATED = 1, PID_OURS, PID_SUSPECT, PID_NOTED } PidStatus;

struct Unsampled {
    Session *session;
    pid_t monitor;
    uint64_t next_look_ns;
    GHashTable *statuses; /* pid -> PidStatus, at the last look */
    GHashTable *notes;    /* those written */
};

Unsampled *unsampled_new(Session *session, pid_t monitor) {
    return copy_of(&(Unsampled){session, monitor, session->start_ns + SHORTEST_GAP_NS, NULL,
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)},
                   sizeof(Unsampled));
}

void unsampled_free(Unsampled *unsampled) {
    if (unsampled->statuses) g_hash_table_unref(unsampled->statuses);
    g_hash_table_unref(unsampled->notes);
    g_free(unsampled);
}

static char *read_about(pid_t pid, const char *name, size_t *size) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? g_steal_pointer(&text) : NULL;
}

/* 0 if the process has ended. The text is "PID (NAME) STATE PARENT ...". */
static pid_t parent_of(pid_t pid) {
    g_autofree char *text = read_about(pid, "stat", NULL);
    const char *after = text ? strrchr(text, ')') : NULL;
    if (!after || strlen(after) < sizeof ") S " || strchr("ZX", after[2])) return 0;
    return (pid_t)g_ascii_strtoll(after + 3, NULL, 10);
}

static PidStatus status_of(GHashTable *table, pid_t pid) {
    return table ? (PidStatus)(uintptr_t)g_hash_table_lookup(table, KEY(pid)) : 0;
}

/* Orphans are adopted by us, so every descendant's parents lead here. */
static bool is_descendant(GHashTable *known, pid_t pid) {
    while ((pid = parent_of(pid)) > 0 && pid != getpid())
        if (status_of(known, pid)) return status_of(known, pid) != PID_UNRELATED;
    return pid > 0;
}

static bool has_variable(const char *environment, size_t size, const char *name) {
    for (const char *entry = environment; entry < environment + size; entry += strlen(entry) + 1)
        if (g_str_has_prefix(entry, name)) return true;
    return false;
}

/* Why the process has no sampler. NULL if no cause shows: it may still be loading. */
static const char *find_cause(pid_t pid) {
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    size_t size = 0;
    g_autofree char *environment = read_about(pid, "environ", &size);
    struct stat owned;
    if (!descriptors_have_room(0)) return NULL;
    if (!environment || (lstat(program, &owned) == 0 && owned.st_uid != geteuid()))
        return "is setuid or runs as another user, so the sampler cannot follow it; run flopwatch "
               "as that user";
    if (has_variable(environment, size, "VALGRIND_LAUNCHER="))
        return "runs under Valgrind, which would report the sampler's work as the program's "
               "errors; "
               "profile the program without Valgrind";
    const char *obstacle = preflight_obstacle(program);
    if (obstacle || (has_variable(environment, size, "LD_PRELOAD=") &&
                     has_variable(environment, size, CHANNEL_VARIABLE "=")))
        return obstacle;
    return "was started without LD_PRELOAD or " CHANNEL_VARIABLE " in its environment; keep both, "
           "or put `flopwatch run` after whatever clears them";
}

static void note(Unsampled *unsampled, char *sentence) {
    if (g_hash_table_add(unsampled->notes, sentence))
        STREAM_PUT(unsampled->session->folder->run, RECORD_NOTE, NUMBER(NOTE_WARNING),
                   TEXT(sentence));
}

/* In the middle of an exec any process seems to lack the sampler, so a note takes two looks. */
static PidStatus classify(Unsampled *unsampled, pid_t pid, PidStatus before) {
    if (before == PID_NOTED || g_hash_table_size(unsampled->notes) >= MAX_NOTES) return PID_NOTED;
    const char *cause = find_cause(pid);
    g_autofree char *name = read_about(pid, "comm", NULL);
    if (!cause || !name || !parent_of(pid)) return PID_OURS;
    if (before != PID_SUSPECT) return PID_SUSPECT;
    note(unsampled, g_strdup_printf("%s is not in the profile. It %s.", g_strchomp(name), cause));
    return PID_NOTED;
}

/* Returns how many descendants are not being recorded. */
static unsigned survey(Unsampled *unsampled, const GPtrArray *processes) {
    g_autoptr(GHashTable) earlier = unsampled->statuses;
    GHashTable *statuses = unsampled->statuses = number_table_new(NULL);
    g_hash_table_insert(statuses, KEY(unsampled->monitor), KEY(PID_UNRELATED));
    for (unsigned i = 0; i < processes->len; i++)
        g_hash_table_insert(statuses, KEY(((Process *)processes->pdata[i])->pid), KEY(PID_OURS));
    unsigned count = 0;
    g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        const pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (pid <= 0 || status_of(statuses, pid)) continue;
        PidStatus found = status_of(earlier, pid);
        /* Ids rise until they wrap, so the first look can skip those below our own. */
        if (found == PID_UNRELATED || (!earlier && pid <= getpid()) ||
            !is_descendant(statuses, pid))
            found = PID_UNRELATED;
        else
            found = classify(unsampled, pid, found);
        count += found != PID_UNRELATED;
        if (found == PID_SUSPECT) unsampled->next_look_ns = monotonic_ns() + SHORTEST_GAP_NS;
        g_hash_table_insert(statuses, KEY(pid), KEY(found));
    }
    return count;
}

void unsampled_look(Unsampled *unsampled, const GPtrArray *processes, uint64_t now_ns) {
    if (now_ns < unsampled->next_look_ns) return;
    const uint64_t age_ns = now_ns - unsampled->session->start_ns;
    unsampled->next_look_ns = now_ns + CLAMP(age_ns / 2, SHORTEST_GAP_NS, LONGEST_GAP_NS);
    survey(unsampled, processes);
    stream_flush(unsampled->session->folder->run);
}

void unsampled_note_survivors(Unsampled *unsampled, const GPtrArray *processes) {
    const unsigned count = survey(unsampled, processes);
    if (count)
        note(unsampled,
             g_strdup_printf("Child processes still running when the program ended, and not in the "
                             "profile: %u. Keep a daemon in the foreground to profile it.",
                             count));
}
