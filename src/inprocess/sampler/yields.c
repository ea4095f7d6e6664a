#include "inprocess/sampler/yields.h"

#include "inprocess/libc/libc.h"
#include "inprocess/sampler/walk.h"

/* Reading the CPU clock costs more than a yield that finds no rival, so it is done only after this
   long in yields: about 100 µs. That is also the most that a preemption nearby can add to them. */
enum { TICKS_PER_READING = 1 << 18 };

const char yield_mark = 0;

typedef struct {
    uint64_t time_ns, cpu_ns, ticks;
} Reading;

static __thread struct {
    Reading last;
    uint64_t ticks; /* in yields, since `last` */
    uint64_t count, queued_ns;
    uint64_t sampled_ns; /* of `queued_ns` */
} self;

void yields_read(ThreadClocks *clocks) {
    clocks->yields = self.count;
    clocks->yielded_ns = self.queued_ns;
}

void yields_forget_thread(void) {
    self = (__typeof__(self)){0};
}

uint64_t yields_take_unsampled_ns(void) {
    const uint64_t whole_periods_ns =
        (self.queued_ns - self.sampled_ns) / runtime.period_ns * runtime.period_ns;
    self.sampled_ns += whole_periods_ns;
    return whole_periods_ns;
}

/* The CPU clock comes first, since the scheduler may take the CPU away as it is read. */
static Reading read_now(void) {
    Reading now = {.cpu_ns = clock_ns(thread_clock(0, CLOCK_EXACT))};
    now.time_ns = clock_ns(CLOCK_MONOTONIC);
    now.ticks = cpu_ticks();
    return now;
}

/* The signal arrives as the call that sends it returns, so it interrupts no other. */
static void ask_for_sample(void) {
    uint64_t mask = 0;
    KERNEL_CALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, KERNEL_SIGSET_SIZE);
    if (mask >> (SAMPLE_SIGNAL - 1) & 1 || !runtime_is_recording()) return;
    siginfo_t info = {.si_signo = SAMPLE_SIGNAL, .si_code = SI_TIMER};
    info.si_ptr = (void *)&yield_mark;
    KERNEL_CALL(SYS_rt_tgsigqueueinfo, runtime.pid, KERNEL_CALL(SYS_gettid), SAMPLE_SIGNAL, &info);
}

/* value * above / below without overflow, for a ratio within some thousands of 1. */
static uint64_t scaled(uint64_t value, uint64_t above, uint64_t below) {
    for (; below >> 20; below /= 2) above /= 2;
    return value / below * above + value % below * above / below;
}

/* Of the time off the CPU since the last reading, the yields have as much as they lasted. One that
   waited for the recorder is left out, since that wait is recorded too. */
static void settle(uint64_t yield_end_ticks, uint64_t holds) {
    const Reading before = self.last;
    const Reading now = self.last = read_now();
    const uint64_t ticks = self.ticks + now.ticks - yield_end_ticks;
    self.ticks = 0;
    const uint64_t elapsed_ns = now.time_ns - before.time_ns;
    const uint64_t ran_ns = now.cpu_ns - before.cpu_ns;
    if (elapsed_ns <= ran_ns || now.ticks <= before.ticks || walk_count_holds() != holds) return;
    const uint64_t lasted_ns = scaled(ticks, elapsed_ns, now.ticks - before.ticks);
    self.queued_ns += lasted_ns < elapsed_ns - ran_ns ? lasted_ns : elapsed_ns - ran_ns;
    if (self.queued_ns - self.sampled_ns >= runtime.period_ns) ask_for_sample();
}

int yields_time(int (*yield)(void)) {
    const Channel *channel = runtime.channel;
    if (!channel || channel->closed || channel->has_foreign_threads) return yield();
    if (!self.count++) self.last = read_now();
    const uint64_t holds = walk_count_holds();
    const uint64_t start = cpu_ticks();
    const int result = yield();
    const uint64_t end = cpu_ticks();
    if (end > start) self.ticks += end - start;
    if (self.ticks >= TICKS_PER_READING) settle(end, holds);
    return result;
}

EXPORTED int sched_yield(void) {
    return yields_time(libc()->sched_yield);
}
