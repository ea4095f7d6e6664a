/* The library's own ledger, for programs that run without the profiler. Full blocks of the trace
   wait in an unnamed file, so that memory stays bounded. */
#include "inprocess/api/library.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

Alone alone;

static pthread_key_t exit_key;
static int spool = -1;
static off_t spool_size;
static int spool_error;

static struct {
    char *path; /* NULL for nothing */
    fw_format format;
    pid_t pid;
} at_exit;

static void on_thread_exit(void *unused) {
    (void)unused;
    ledger_leave_thread();
}

void ledger_on_new_thread(void) {
    library_lock();
    pthread_setspecific(exit_key, &exit_key);
    library_unlock();
}

static int open_spool(void) {
    const char *folder = secure_getenv("TMPDIR");
    char *path = NULL;
    if (asprintf(&path, "%s/flopwatch-XXXXXX", folder && *folder ? folder : "/tmp") < 0) return -1;
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0) unlink(path);
    free(path);
    return fd;
}

/* The program may cancel a thread at a write, and the lock must not go with it. */
void ledger_on_full_block(TraceBlock *block) {
    int cancelling = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    library_lock();
    const size_t size = offsetof(TraceBlock, bytes) + block->used;
    if (spool < 0 && !spool_error) spool = open_spool();
    errno = spool < 0 ? errno : ENOSPC;
    if (!spool_error && spool >= 0 && pwrite(spool, block, size, spool_size) == (ssize_t)size) {
        spool_size += (off_t)size;
    } else if (!spool_error) {
        spool_error = errno;
        alone.ledger->is_tracing = false;
        fprintf(stderr,
                "flopwatch: the trace stops here, and totals go on: %s; set TMPDIR to a folder "
                "with room\n",
                strerror(spool_error));
    }
    ledger_release_block(alone.ledger, block);
    library_unlock();
    pthread_setcancelstate(cancelling, NULL);
}

int alone_read_trace(TracePiece *take, void *context) {
    static TraceBlock copy;
    const size_t head = offsetof(TraceBlock, bytes);
    for (off_t at = 0; at < spool_size; at += (off_t)(head + copy.used)) {
        if (pread(spool, &copy, head, at) != (ssize_t)head || copy.used > sizeof copy.bytes ||
            pread(spool, copy.bytes, copy.used, at + (off_t)head) != (ssize_t)copy.used)
            return EIO;
        take(context, copy.thread, copy.bytes, copy.used);
    }
    for (uint32_t i = 0; i < alone.ledger->blocks_touched; i++) {
        const TraceBlock *block = &alone.ledger->blocks[i];
        if (block->state >= BLOCK_FILLING) take(context, block->thread, block->bytes, block->used);
    }
    return 0;
}

void alone_reset(void) {
    struct timespec now;
    alone.origin = clock_pair_now();
    clock_gettime(CLOCK_REALTIME, &now);
    alone.origin_realtime_us = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
    if (spool >= 0 && ftruncate(spool, 0) == 0) spool_size = 0;
}

static int open_ledger(bool is_tracing) {
    void *memory = mmap(NULL, sizeof(Ledger), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const int error = memory == MAP_FAILED ? errno : 0;
    if (!error) madvise(memory, sizeof(Ledger), MADV_NOHUGEPAGE);
    alone.ledger = error ? NULL : memory;
    alone_reset();
    ledger_open(alone.ledger, is_tracing);
    return error;
}

void alone_restart_in_child(void) {
    if (!alone.ledger) return;
    const bool is_tracing = alone.ledger->is_tracing;
    munmap(alone.ledger, sizeof(Ledger));
    if (spool >= 0) close(spool);
    spool = -1;
    spool_size = 0;
    open_ledger(is_tracing);
}

int fw_start(fw_mode mode) {
    if (mode != FW_ACCUMULATE && mode != FW_TRACE) return EINVAL;
    library_lock();
    int error = 0;
    if (alone.ledger) {
        /* A trace that began late would not match its totals. */
        if (mode == FW_TRACE && !alone.ledger->is_tracing) error = EALREADY;
    } else if (!(error = pthread_key_create(&exit_key, on_thread_exit)) &&
               !(error = open_ledger(mode == FW_TRACE))) {
        library_open_book(BOOK_OF_OURS, &ledger_book);
    }
    library_unlock();
    return error;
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

void alone_start_if_asked(void) {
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

void alone_write_if_asked(void) {
    if (!at_exit.path || at_exit.pid != getpid()) return;
    const int error = fw_write(at_exit.format, at_exit.path, FW_RANK_FROM_LAUNCHER);
    if (error)
        fprintf(stderr, "flopwatch: cannot write to FLOPWATCH_OUTPUT, %s: %s\n", at_exit.path,
                strerror(error));
}
