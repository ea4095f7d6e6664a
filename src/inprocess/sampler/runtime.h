/* The library preloaded into the profiled program, or linked into a static one. It links libc only,
   holds no descriptor open, and leaves errno, vector registers and floating-point state alone. On
   trouble it stops sampling; it never ends the program. */
#pragma once

#include "abi/channel.h"
#include "base/kernel.h"

#include <errno.h>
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
    int64_t clock_lead_ns; /* see Channel */
} Runtime;

extern Runtime runtime;

/* The functions that we stand in for. */
typedef struct {
    __typeof__(pthread_create) *pthread_create;
    __typeof__(pthread_cancel) *pthread_cancel;
    __typeof__(thrd_create) *thrd_create;
    __typeof__(sigaltstack) *sigaltstack;
    __attribute__((noreturn)) void (*exit)(int status);
    int (*dlclose)(void *handle);
} Libc;

/* preloaded.c, or linked.c in a static program */

const Libc *libc(void);
/* Where our own code lies. */
extern const char *const runtime_code[2];

/* process.c */

void runtime_start(char **environment);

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

/* CLOCK_MONOTONIC as the recorder sees it. Async-signal-safe. */
static inline uint64_t recorder_time_ns(void) {
    return clock_ns(CLOCK_MONOTONIC) - (uint64_t)runtime.clock_lead_ns;
}

/* Returns NULL on failure. */
static inline void *map_memory(size_t size, int protection, int flags, long fd) {
    const long address = KERNEL_CALL(SYS_mmap, 0, size, protection, flags, fd, 0);
    return address < 0 ? NULL : (void *)address;
}

/* The kernel fetches the set before it rejects the invalid first argument. Async-signal-safe. */
static inline bool is_readable(uint64_t address) {
    return address >= CPU_PAGE &&
           KERNEL_CALL(SYS_rt_sigprocmask, -1, address, NULL, KERNEL_SIGSET_SIZE) == -EINVAL;
}

/* Returns the mask to restore. A message is written with signals blocked, since the recorder cannot
   read past one that a handler has interrupted. */
static inline uint64_t block_signals(void) {
    const uint64_t all = UINT64_MAX;
    uint64_t mask = 0;
    KERNEL_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, KERNEL_SIGSET_SIZE);
    return mask;
}

static inline void restore_signals(uint64_t mask) {
    KERNEL_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
}

/* connection.c */

/* Reads the recorder's settings. False if the program is not running under `flopwatch run`. */
bool connection_configure(char **environment);
/* Makes a channel for this process and hands it to the recorder. Safe in a forked child. */
bool connection_open(void);
void connection_send_maps(void);
/* False if the ring is full. Async-signal-safe. */
bool send_message(MessageType type, const void *payload, uint32_t size);

/* sampler.c */

/* Puts our handler in front of whichever one has SAMPLE_SIGNAL. */
void sampler_claim_signal(void);
void sampler_start_thread(void);
void sampler_stop_thread(void);
/* Of the calling thread's own stack; 0 before it is started. */
uint64_t sampler_stack_top(void);
void sampler_report_thread(ThreadEvent event);
/* Drops the calling thread's state, which describes a timer of the parent's. */
void sampler_forget_thread(void);
/* Sends the stack of a call in progress on this thread. Signals must be blocked. */
void sampler_send_served(Frame entry, Involvement call);

/* threads.c */

void threads_init(void);
/* Arranges for sampler_stop_thread at the calling thread's exit. Async-signal-safe. */
void threads_watch_exit(void);
void threads_enter_main(void);

/* walk.c */

Frame walk_first_frame(const ucontext_t *context);
/* Sends `sample` with the thread's stack from `first`. False if the ring is full. */
bool walk_and_send(MessageType type, const SampleMessage *sample, const Frame *first,
                   uint64_t stack_top);

/* Waits, for a while at most, until the recorder has read the ring up to `end`. */
void walk_hold_until_read(uint32_t end);

/* languages.c */

/* The calling thread's; see scripts_read_frames. */
ScriptCount languages_read_frames(ScriptFrame *frames, uint32_t limit);
/* Lets the recorder copy the last of the generated code. */
void languages_before_exit(void);

/* What the sampler needs of the hooks; calls.h has the rest. */

/* Hooks the modules that are new, and forgets those that have gone. */
void hooks_update(void);
/* Takes a frame that was interrupted in a hook's stub to the function that the stub stands for. */
void hooks_translate(Frame *frame);
void calls_leave_thread(void);
void calls_restart_in_child(void);
/* Lets workers find the regions of the calling thread. */
void calls_note_regions(void);

typedef enum { WORKER_NONE, WORKER_OPENMP, WORKER_BLAS, WORKER_FFT, WORKER_KINDS } WorkerKind;

typedef struct {
    WorkerKind kind;
    void *creator; /* its Desk, or NULL */
    uint32_t creating_serial;
} Worker;

/* For a thread that the calling one is about to start. */
Worker workers_classify(uint64_t routine);
void workers_enter_thread(Worker worker);
void workers_leave_thread(void);
void workers_restart_in_child(void);
bool workers_include_this_thread(void);
Involvement workers_on_sample(uint64_t sp);

/* signal_stack.c */

/* Until its thread starts, it also carries the thread's routine: freeing a malloc'ed block there
   would give the thread a malloc arena that it would not otherwise have. The program's own
   SA_ONSTACK handlers may land on it too. */
typedef struct {
    char guard[CPU_PAGE];
    char stack[(256 << 10) - 2 * sizeof(void *) - sizeof(Worker)];
    Worker worker;
    void (*routine)(void);
    void *argument;
} SignalStack;

SignalStack *signal_stack_new(void);
void signal_stack_free(SignalStack *unused);
/* Gives the calling thread `made`, or with NULL one of its own. */
void signal_stack_enter(SignalStack *made);
void signal_stack_leave(void);

/* regions.c */

void regions_restart_in_child(void);

/* peephole.c */

void peephole_start(void);
