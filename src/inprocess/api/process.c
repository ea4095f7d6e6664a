/* Follows the life of the process, and does what its environment asks. libflopwatch links libc
   only. */
#include "inprocess/api/clock.h"
#include "inprocess/api/control.h"
#include "inprocess/api/counters.h"
#include "inprocess/api/flopwatch.h"
#include "inprocess/api/lock.h"
#include "inprocess/api/markers.h"
#include "inprocess/api/names.h"
#include "inprocess/api/own_ledger.h"
#include "inprocess/api/sinks.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak flopwatch_open_region_book

static struct {
    char *path; /* NULL for nothing */
    fw_format format;
    pid_t pid;
} at_exit;

/* The runtime's handler has run before this one, and has opened a new ledger. */
static void restart_in_child(void) {
    library_reset_lock();
    library_lock();
    counters_reset();
    own_ledger_restart_in_child();
    for (unsigned i = 0; i < SINK_COUNT; i++)
        if (sinks[i]) names_define_all(sinks[i]);
    markers_measure();
    library_unlock();
}

static void read_categories(void) {
    const char *text = secure_getenv("FLOPWATCH_CATEGORIES");
    if (!text || !*text) return;
    char *end = NULL;
    const unsigned long long mask = strtoull(text, &end, 0);
    if (!*end && mask <= FW_CATEGORY_ALL)
        fw_set_categories((uint32_t)mask);
    else
        fputs("flopwatch: FLOPWATCH_CATEGORIES is ignored; give a mask of 32 bits, such as 0x5\n",
              stderr);
}

/* The index of the variable's value among `choices`; `usual` if it is unset; else -1. */
static int choose(const char *variable, const char *const *choices, int usual) {
    const char *value = secure_getenv(variable);
    if (!value || !*value) return usual;
    for (int i = 0; choices[i]; i++)
        if (strcmp(value, choices[i]) == 0) return i;
    fprintf(stderr, "flopwatch: nothing will be recorded, because %s is none of:", variable);
    for (int i = 0; choices[i]; i++) fprintf(stderr, " %s", choices[i]);
    fputc('\n', stderr);
    return -1;
}

static void start_if_asked(void) {
    const char *path = secure_getenv("FLOPWATCH_OUTPUT");
    const char *mode_text = secure_getenv("FLOPWATCH_MODE");
    if (!(path && *path) && !(mode_text && *mode_text)) return;
    const int format = choose(
        "FLOPWATCH_FORMAT",
        (const char *[]){"flopwatch", "neso", "vsipl-accum", "vsipl-trace", "counters", NULL}, 0);
    const bool needs_trace = format == FW_FORMAT_NESO || format == FW_FORMAT_VSIPL_TRACE;
    const int traces = choose("FLOPWATCH_MODE", (const char *[]){"accumulate", "trace", NULL},
                              format == FW_FORMAT_FLOPWATCH);
    if (format < 0 || traces < 0) return;
    const int error = fw_start(traces || needs_trace ? FW_TRACE : FW_ACCUMULATE);
    if (error) fprintf(stderr, "flopwatch: cannot record: %s\n", strerror(error));
    if (error || !path || !*path) return;
    /* The program may change its folder. */
    char *folder = path[0] == '/' || strcmp(path, "-") == 0 ? NULL : get_current_dir_name();
    if (asprintf(&at_exit.path, "%s%s%s", folder ? folder : "", folder ? "/" : "", path) < 0)
        at_exit.path = NULL;
    free(folder);
    at_exit.format = (fw_format)format;
    at_exit.pid = getpid();
}

static void write_if_asked(void) {
    if (!at_exit.path || at_exit.pid != getpid()) return;
    const int error = fw_write(at_exit.format, at_exit.path, FW_RANK_FROM_LAUNCHER);
    if (error)
        fprintf(stderr, "flopwatch: cannot write to FLOPWATCH_OUTPUT, %s: %s\n", at_exit.path,
                strerror(error));
}

__attribute__((constructor)) static void start(void) {
    library_lock();
    library_start_clock();
    read_categories();
    pthread_atfork(library_lock, library_unlock, restart_in_child);
    const RegionSink *profiler = flopwatch_open_region_book ? flopwatch_open_region_book() : NULL;
    if (profiler) library_open_sink(SINK_OF_PROFILER, profiler);
    start_if_asked();
    library_unlock();
}

__attribute__((destructor)) static void finish(void) {
    write_if_asked();
}
