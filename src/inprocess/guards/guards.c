#include "inprocess/guards/guards.h"

#include "inprocess/bursts/bursts.h"
#include "inprocess/bursts/rewriting.h"
#include "inprocess/guards/filters.h"
#include "inprocess/sampler/connection.h"
#include "inprocess/sampler/sampler.h"
#include "inprocess/sampler/timers.h"
#include "inprocess/sampler/walk.h"

#include <linux/seccomp.h>

enum { LONGEST_HANDLER_NS = 10000000 }; /* unless it waits for the recorder */

static const uint64_t sample_signal = UINT64_C(1) << (SAMPLE_SIGNAL - 1);

/* Signals must be blocked. */
static void end_perf(uint32_t tid) {
    uint32_t end = 0;
    EndPerfMessage *message = ring_reserve(&runtime.channel->ring, sizeof *message, &end);
    if (!message) return;
    message->tid = tid;
    ring_commit(message, MESSAGE_END_PERF);
    walk_hold_until_read(end);
}

/* Only a raw system call, or glibc's own handler, can have blocked the signal. */
void guard_exec(void) {
    if (!runtime_is_recording()) return;
    const uint64_t mask = block_signals();
    if (mask & sample_signal) {
        end_perf((uint32_t)KERNEL_CALL(SYS_gettid));
        const struct timespec at_once = {0};
        while (KERNEL_CALL(SYS_rt_sigtimedwait, &sample_signal, NULL, &at_once,
                           KERNEL_SIGSET_SIZE) > 0)
            continue;
    }
    restore_signals(mask);
}

void guard_io_uring(void) {
    if (!runtime_is_recording()) return;
    runtime.channel->uses_io_uring = true;
    timers_leave_kernel_alone();
}

static void stand_back(void) {
    bursts_stop_process();
    connection_send_maps();
    sampler_report_thread(THREAD_ALIVE);
    const uint64_t mask = block_signals();
    runtime.channel->is_confined = true;
    end_perf(0);
    /* The filter may be for every thread. Each that is in a copy leaves it at its next tick. */
    runtime.channel->closed = true;
    rewriting_wait_for_threads(true);
    timers_stop_all();
    restore_signals(mask);
    runtime.has_stood_back = true;
    KERNEL_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = LONGEST_HANDLER_NS}, NULL);
}

static bool can_read_all(uint64_t start, uint64_t size) {
    for (uint64_t page = start - start % CPU_PAGE; page < start + size; page += CPU_PAGE)
        if (!is_readable(page)) return false;
    return true;
}

static bool is_harmful(uint32_t mode, uint64_t filter) {
    if (mode != SECCOMP_MODE_FILTER) return mode == SECCOMP_MODE_STRICT;
    const struct sock_fprog *program = (const struct sock_fprog *)filter;
    return filter && can_read_all(filter, sizeof *program) && program->filter &&
           can_read_all((uint64_t)program->filter, program->len * sizeof *program->filter) &&
           filter_forbids_sampling(program);
}

void guard_seccomp(uint32_t mode, uint64_t filter) {
    if (!runtime.channel || runtime.has_stood_back || !is_harmful(mode, filter)) return;
    connection_bar_children();
    if (runtime_is_recording()) stand_back();
}
