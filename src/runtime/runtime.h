/* The library preloaded into the profiled program. It links libc only, holds no descriptor open,
   and leaves errno, vector registers and floating-point state alone. On trouble it stops sampling;
   it never ends the program. */
#pragma once

#include "channel/channel.h"
#include "kernel.h"

#include <pthread.h>
#include <sys/types.h>
#include <threads.h>

#define EXPORTED __attribute__((visibility("default")))

typedef struct {
    Channel *channel; /* NULL while this process is not being recorded */
    pid_t pid;
    pid_t recorder_pid;
    uint64_t period_ns;
    uint32_t options;
} Runtime;

extern Runtime runtime;

/* The functions that we stand in for. */
typedef struct {
    __typeof__(pthread_create) *pthread_create;
    __typeof__(pthread_cancel) *pthread_cancel;
    __typeof__(thrd_create) *thrd_create;
    int (*dlclose)(void *handle);
} Libc;

const Libc *libc(void);

/* False in a child made without fork's handlers, which still has its parent's channel. */
static inline bool runtime_is_recording(void) {
    return runtime.channel && !runtime.channel->closed && KERNEL_CALL(SYS_getpid) == runtime.pid;
}

/* Async-signal-safe. */
static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec now = {0};
    KERNEL_CALL(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Returns NULL on failure. */
static inline void *map_memory(size_t size, int protection, int flags, long fd) {
    const long address = KERNEL_CALL(SYS_mmap, 0, size, protection, flags, fd, 0);
    return address < 0 ? NULL : (void *)address;
}

/* connection.c */

/* Reads the recorder's settings. False if the program is not running under `flopwatch run`. */
bool connection_configure(char **environment);
/* Makes a channel for this process and hands it to the recorder. Safe in a forked child. */
bool connection_open(void);
void connection_send_maps(void);

/* sampler.c */

/* Puts our handler in front of whichever one has SAMPLE_SIGNAL. */
void sampler_claim_signal(void);
void sampler_start_thread(void);
void sampler_stop_thread(void);
void sampler_report_thread(ThreadEvent event);
/* Drops the calling thread's state, which describes a timer of the parent's. */
void sampler_forget_thread(void);

/* threads.c */

void threads_init(void);
/* Arranges for sampler_stop_thread at the calling thread's exit. Async-signal-safe. */
void threads_watch_exit(void);
void threads_enter_main(void);

/* walk.c */

/* Sends `sample` with the interrupted stack. False if the ring is full. Async-signal-safe. */
bool walk_and_send(const SampleMessage *sample, const ucontext_t *context, uint64_t stack_top);

/* peephole.c */

void peephole_start(void);
