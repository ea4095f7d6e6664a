#include "inprocess/api/own_ledger.h"

#include "inprocess/api/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

OwnLedger own;

static pthread_key_t exit_key;
static int spool = -1;
static off_t spool_size;
static int spool_error;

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
        own.ledger->is_tracing = false;
        fprintf(stderr,
                "flopwatch: the trace stops here, and totals go on: %s; set TMPDIR to a folder "
                "with room\n",
                strerror(spool_error));
    }
    ledger_release_block(own.ledger, block);
    library_unlock();
    pthread_setcancelstate(cancelling, NULL);
}

int own_ledger_read_trace(TracePiece *take, void *context) {
    static TraceBlock copy;
    const size_t head = offsetof(TraceBlock, bytes);
    for (off_t at = 0; at < spool_size; at += (off_t)(head + copy.used)) {
        if (pread(spool, &copy, head, at) != (ssize_t)head || copy.used > sizeof copy.bytes ||
            pread(spool, copy.bytes, copy.used, at + (off_t)head) != (ssize_t)copy.used)
            return EIO;
        take(context, copy.thread, copy.bytes, copy.used);
    }
    for (uint32_t i = 0; i < own.ledger->blocks_touched; i++) {
        const TraceBlock *block = &own.ledger->blocks[i];
        if (block->state >= BLOCK_FILLING) take(context, block->thread, block->bytes, block->used);
    }
    return 0;
}

void own_ledger_reset(void) {
    struct timespec now;
    own.origin = clock_pair_now();
    clock_gettime(CLOCK_REALTIME, &now);
    own.origin_realtime_us = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
    if (spool >= 0 && ftruncate(spool, 0) == 0) spool_size = 0;
}

static int open_ledger(bool is_tracing) {
    void *memory = mmap(NULL, sizeof(Ledger), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const int error = memory == MAP_FAILED ? errno : 0;
    if (!error) madvise(memory, sizeof(Ledger), MADV_NOHUGEPAGE);
    own.ledger = error ? NULL : memory;
    own_ledger_reset();
    ledger_open(own.ledger, is_tracing);
    return error;
}

int own_ledger_open(bool is_tracing) {
    const int error = pthread_key_create(&exit_key, on_thread_exit);
    return error ? error : open_ledger(is_tracing);
}

void own_ledger_restart_in_child(void) {
    if (!own.ledger) return;
    const bool is_tracing = own.ledger->is_tracing;
    munmap(own.ledger, sizeof(Ledger));
    if (spool >= 0) close(spool);
    spool = -1;
    spool_size = 0;
    open_ledger(is_tracing);
}
