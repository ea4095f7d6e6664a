#include "inprocess/bursts/bursts.h"

#include "inprocess/bursts/counting.h"
#include "inprocess/bursts/snapshot.h"
#include "inprocess/bursts/syscalls.h"
#include "inprocess/signals/handlers.h"

enum {
    START_AFTER_NS = 10000000,   /* of a process's CPU time, so that brief ones pay nothing */
    SHORTEST_BURST_NS = 2000000, /* at a high rate, a burst spans several samples */
    EXACT_FLUSH_NS = 32000000,
    /* The intervals after a burst show how fast the original code gets on. */
    SNAPSHOTS_AFTER_BURST = 10,
    SNAPSHOT_BYTES = 8192,
    /* Samples in code without a copy are told apart by this much of their address. */
    UNCOPIED_BYTES = 512,
    SIGNAL_COST_NS = 15000, /* the kernel's part in leaving the copies and coming back */
    RESUME_ALLOWANCE_NS = 20000000,
    SHARE_FOR_CHECKING = 100, /* one part in this */
};

static __thread struct {
    Counting *counting;
    bool is_stopped;
    bool was_in_copy; /* since the last sample */
    uint32_t snapshots_left;
    bool is_for_arithmetic; /* the burst began in a function that has some */
    uint64_t system_ns;     /* at the burst's start */

    /* With OPTION_EXACT_LOOPS, a thread goes straight back into the copies around a handler. */
    bool is_resuming;     /* it left them only a moment ago, so nothing needs checking */
    uint64_t left_ns;     /* the time when it last did */
    uint64_t unsafe_pc;   /* an instruction that it has left them for, and that may well trap */
    uint64_t resuming_ns; /* CPU time that has gone on this */
} self;

static bool is_exact(void) {
    return runtime.options & OPTION_EXACT_LOOPS;
}

static uint64_t cpu_time_ns(void) {
    return clock_ns(thread_clock(0, CLOCK_EXACT));
}

static Moment moment_at(uint64_t time_ns, uint64_t cpu_ns) {
    return (Moment){time_ns, cpu_ns - self.counting->own_ns};
}

static Moment moment_now(void) {
    return moment_at(recorder_time_ns(), cpu_time_ns());
}

static const CopyPoint *point_of(const ucontext_t *context) {
    const CopyPoint *point = copy_point_at(&copy_space, cpu_context_pc(context));
    return point && self.counting ? point : NULL;
}

static bool is_in_runtime(const ucontext_t *context) {
    const uint64_t pc = cpu_context_pc(context);
    return pc >= (uint64_t)runtime_code[0] && pc < (uint64_t)runtime_code[1];
}

/* The context, if it is in a copy. Or that of an earlier signal which is, and whose wrapper had no
   time to take the thread out. Otherwise NULL. */
static ucontext_t *context_in_copy(ucontext_t *context) {
    while (context && !point_of(context))
        context = is_in_runtime(context) && self.counting && self.counting->is_active &&
                          !self.counting->thread->has_stopped
                      ? cpu_context_beneath(context)
                      : NULL;
    return context;
}

void bursts_leave(ucontext_t *context) {
    context = context_in_copy(context);
    if (!context) return;
    void *const pc = (void *)cpu_context_pc(context);
    const Moment now = moment_now();
    self.left_ns = now.time_ns;
    counting_leave(self.counting, context, point_of(context), now, 0);
    /* SIGSYS has its address in the same place. A fault on data never has that of a copy. */
    siginfo_t *info = cpu_context_info(context);
    if (info->si_addr == pc) info->si_addr = (void *)cpu_context_pc(context);
}

Frame bursts_program_frame(ucontext_t *context) {
    if (!point_of(context)) bursts_leave(context);
    Frame frame = cpu_context_frame(context);
    const CopyPoint *point = point_of(context);
    if (point) copy_point_recover(point, self.counting->thread, &frame);
    return frame;
}

static bool is_ready(void) {
    if (!(runtime.options & OPTION_LOOPS) || self.is_stopped) return false;
    if (!self.counting && !runtime.channel->copies.refusal &&
        (is_exact() || copy_space.header || clock_ns(CLOCK_PROCESS_CPUTIME_ID) >= START_AFTER_NS) &&
        space_open())
        self.counting = counting_new();
    return self.counting != NULL;
}

static bool can_afford_copy(uint64_t cpu_ns) {
    const Counting *counting = self.counting;
    const uint64_t burst_ns = moment_at(0, cpu_ns).ran_ns - counting->entered_ran_ns;
    return is_exact() ||
           schedule_can_copy(&counting->schedule, self.is_for_arithmetic, burst_ns, cpu_ns) ||
           (self.is_for_arithmetic && counting->loop &&
            schedule_can_copy_around(&counting->schedule, counting->loop, runtime.period_ns));
}

static CopyLookUp request_copy(CopyPurpose purpose, uint64_t pc) {
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    space_request(purpose, pc);
    self.counting->requests++;
    /* On a crowded machine, most of a long wait is for a CPU that the thread would have lacked too.
     */
    const uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    const uint64_t cost_ns = copy_space.header->last_cost_ns;
    const CopyLookUp found = space_find(pc, POINT_IS_ENTRY);
    if (purpose == COPY_FOR_SAMPLE) self.is_for_arithmetic = found.has_arithmetic;
    self.counting->schedule.copying_ns[self.is_for_arithmetic] +=
        waited_ns < cost_ns ? waited_ns : cost_ns;
    return found;
}

/* Changes to code are mostly seen as they are made. Reading all that has been copied takes
   milliseconds where that is everything, so then it may take only a small part of the time. */
static bool are_originals_sound(void) {
    static _Atomic uint64_t checking_ns;
    if (!is_exact()) return space_check_originals();
    if (checking_ns > clock_ns(CLOCK_PROCESS_CPUTIME_ID) / SHARE_FOR_CHECKING) return true;
    const uint64_t start_ns = cpu_time_ns();
    const bool is_sound = space_check_originals();
    checking_ns += cpu_time_ns() - start_ns;
    return is_sound;
}

/* `found` is for the context's pc. */
static bool start(ucontext_t *context, CopyLookUp found, Moment at, bool is_at_sample) {
    Counting *counting = self.counting;
    const uint64_t start_ns = cpu_time_ns();
    self.is_for_arithmetic = found.has_arithmetic;
    if (!found.point && !found.is_refused)
        found = request_copy(COPY_FOR_SAMPLE, cpu_context_pc(context));
    const uint64_t copied_ns = cpu_time_ns();
    const bool is_sound = found.point && (self.is_resuming || are_originals_sound());
    if (is_sound && !self.is_resuming) handlers_wrap_all();
    if (is_sound && counting_prepare(counting, context)) {
        const Frame frame = cpu_context_frame(context);
        counting->start = at;
        /* No work has been missed, so samples since then are not to be taken as missed either. */
        if (self.is_resuming) counting->start.time_ns = self.left_ns;
        counting->began_at_sample = is_at_sample;
        counting->entered_ran_ns = moment_at(0, start_ns).ran_ns;
        counting_enter(counting, context, &frame, found);
        self.was_in_copy = true;
    }
    const uint64_t end_ns = cpu_time_ns();
    counting->schedule.slowed_ns += end_ns - copied_ns;
    counting->own_ns += end_ns - start_ns;
    if (self.is_resuming) self.resuming_ns += end_ns - start_ns;
    self.is_resuming = false;
    return counting->is_active;
}

static bool start_if_due(ucontext_t *context, Moment now, uint64_t cpu_ns, bool may_start) {
    const uint64_t pc = cpu_context_pc(context);
    self.counting->generation = space_generation();
    const CopyLookUp found = space_find(pc, POINT_IS_ENTRY);
    if (is_exact()) return start(context, found, now, true);
    Schedule *schedule = &self.counting->schedule;
    LoopHistory *loop = schedule_note_sample(
        schedule, found.point ? found.point->loop : ~(uint32_t)(pc / UNCOPIED_BYTES));
    if (!may_start || found.is_refused || !schedule_wants_burst(schedule, loop, cpu_ns) ||
        (!found.point && !schedule_can_copy_loop(schedule, loop, cpu_ns)))
        return false;
    schedule_note_burst(schedule, loop);
    self.counting->loop = loop;
    self.counting->requests = 0;
    schedule->slowed_ns += atomic_exchange(&copy_space.header->slowed_ns, 0);
    return start(context, found, now, true);
}

/* The thread could not signal as it left. It is not known when that was, but if it cannot have been
   long ago, what was counted still covers the time. */
static void close_unnoticed(Moment now) {
    const bool is_recent =
        now.ran_ns < self.counting->entered_ran_ns + UINT64_C(2) * EXACT_FLUSH_NS;
    counting_close(self.counting, now, is_exact() && is_recent ? 0 : BURST_HAS_NO_TIME);
}

static void end_if_due(ucontext_t *context, const CopyPoint *point, Moment now,
                       const ThreadClocks *clocks) {
    Counting *counting = self.counting;
    const uint64_t ran_ns = now.ran_ns - counting->start.ran_ns;
    if (is_exact() && !runtime.channel->copies.refusal) {
        const Frame frame = bursts_program_frame(context);
        if (ran_ns >= EXACT_FLUSH_NS) counting_flush(counting, &frame, point, now);
    } else if (ran_ns >= SHORTEST_BURST_NS) {
        /* A long system call has samples of its own, and must not dilute the rate of this code. */
        const bool was_in_kernel = cpu_context_follows_syscall(context) &&
                                   2 * (clocks->system_ns - self.system_ns) > 3 * runtime.period_ns;
        counting_leave(counting, context, point, now,
                       was_in_kernel ? BURST_HAS_NO_TIME : BURST_ENDED_AT_SAMPLE);
    }
}

void bursts_on_sample(ucontext_t *context, const Frame *first, const SampleMessage *sample) {
    const ThreadClocks *clocks = &sample->clocks;
    if (!is_ready()) return;
    Counting *counting = self.counting;
    const Moment now = moment_at(clocks->time_ns, clocks->cpu_ns);
    const bool was_in_copy = self.was_in_copy;
    const CopyPoint *point = point_of(context);
    if (point) end_if_due(context, point, now, clocks);
    /* Otherwise a handler that we could not wrap is running, and will return into the copy. */
    else if (counting->is_active && counting->thread->has_stopped)
        close_unnoticed(now);
    self.was_in_copy = counting->is_active;
    if (!counting->is_active && !runtime.channel->copies.refusal &&
        start_if_due(context, now, clocks->cpu_ns,
                     !was_in_copy && sample->trigger != TRIGGER_KERNEL_TICK))
        self.system_ns = clocks->system_ns;
    if (counting->is_active) self.snapshots_left = SNAPSHOTS_AFTER_BURST;
    if (!self.snapshots_left) return;
    self.snapshots_left--;
    snapshot_send((SnapshotHead){(uint32_t)counting->thread->tid, sample->generation, now.time_ns,
                                 now.ran_ns, was_in_copy, !is_exact(), *first, 0, 0},
                  SNAPSHOT_BYTES);
}

/* Where a thread that has stopped at `pc` can go on in a copy. */
static CopyLookUp find_way_on(CopyStop stop, const Frame *frame, uint64_t pc, uint64_t cpu_ns) {
    if (self.is_stopped || runtime.channel->closed || runtime.channel->copies.refusal)
        return (CopyLookUp){0};
    if (stop == STOP_SYSCALL && syscall_may_stay(frame)) return space_find(pc, POINT_AT_SYSCALL);
    /* Even if there is a copy, it needs an entry in the table. */
    if (stop == STOP_NOT_COPIED && can_afford_copy(cpu_ns) &&
        !space_find(pc, POINT_IS_ENTRY).is_refused)
        return request_copy(COPY_FOR_JUMP, pc);
    return (CopyLookUp){0};
}

/* Has the thread go back into the copies as soon as it unblocks our signal. That may take half of
   its time at most, or frequent signals would leave it none. Returns whether it will. */
static bool resume_soon(uint64_t left_at_ns) {
    const uint64_t cpu_ns = cpu_time_ns();
    if (!is_exact() || self.resuming_ns > RESUME_ALLOWANCE_NS + cpu_ns / 2) return false;
    self.resuming_ns += cpu_ns - left_at_ns + SIGNAL_COST_NS;
    self.is_resuming = true;
    counting_signal_self();
    return true;
}

static void on_stop_in_copy(ucontext_t *context, const CopyPoint *point) {
    Counting *counting = self.counting;
    const uint64_t cpu_ns = cpu_time_ns();
    const Moment now = moment_at(recorder_time_ns(), cpu_ns);
    Frame frame = cpu_context_frame(context);
    const uint64_t pc = copy_point_recover(point, counting->thread, &frame);
    const CopyLookUp way_on = find_way_on((CopyStop)point->origin, &frame, pc, cpu_ns);
    if (way_on.point)
        counting_enter(counting, context, &frame, way_on);
    else
        counting_leave(counting, context, point, now, 0);
    self.left_ns = now.time_ns;
    self.unsafe_pc = point->origin == STOP_UNSAFE ? pc : 0;
    /* The next instruction replaces the mask, so our signal comes where the program goes on. */
    if (point->origin == STOP_SYSCALL && frame.registers[CPU_SYSCALL_NUMBER] == SYS_rt_sigreturn &&
        resume_soon(cpu_ns))
        context->uc_sigmask.__val[0] = UINT64_MAX;
    counting->own_ns += cpu_time_ns() - cpu_ns;
}

/* Our hooks block signals for a moment, and a stop in there is heard of only as they unblock them.
   Since nothing but our own code has run uncounted, the burst can go on. */
static bool go_on_after_hook(ucontext_t *context) {
    Counting *counting = self.counting;
    const uint64_t target = counting->thread->target;
    const uint64_t cpu_ns = cpu_time_ns();
    if (!is_in_runtime(context) || target < (uint64_t)runtime_code[0] ||
        target >= (uint64_t)runtime_code[1])
        return false;
    const Frame frame = cpu_context_frame(context);
    CopyLookUp way_on = find_way_on(STOP_NOT_COPIED, &frame, target, cpu_ns);
    if (way_on.point)
        way_on = find_way_on(STOP_NOT_COPIED, &frame, cpu_context_pc(context), cpu_ns);
    if (way_on.point && !counting_is_outdated(counting) && cpu_copy_thread() == counting->thread)
        counting_enter(counting, context, &frame, way_on);
    else
        counting_close(counting, moment_at(recorder_time_ns(), cpu_ns), 0);
    counting->own_ns += cpu_time_ns() - cpu_ns;
    return true;
}

bool bursts_on_stop(const siginfo_t *info, ucontext_t *context) {
    if (!counting_is_stop(info)) return false;
    const CopyPoint *point = point_of(context);
    if (point && point->flags & POINT_STOPPING) on_stop_in_copy(context, point);
    if (point || !runtime_is_recording() || !is_ready()) return true;
    Counting *counting = self.counting;
    if (counting->is_active && counting->thread->has_stopped) {
        if (!is_exact() && go_on_after_hook(context)) return true;
        close_unnoticed(moment_now());
        self.is_resuming = false;
        if (can_afford_copy(cpu_time_ns())) request_copy(COPY_FOR_JUMP, counting->thread->target);
    }
    if (!is_exact() || counting->is_active || runtime.channel->copies.refusal) return true;
    counting->generation = space_generation();
    start(context, space_find(cpu_context_pc(context), POINT_IS_ENTRY), moment_now(), false);
    return true;
}

void bursts_after_signal(ucontext_t *context) {
    if (!point_of(context) || !counting_is_outdated(self.counting)) return;
    bursts_leave(context);
    bursts_resume();
}

void bursts_before_handler(ucontext_t *context) {
    if (context_in_copy(context)) {
        const uint64_t mask = block_signals();
        const uint64_t cpu_ns = cpu_time_ns();
        bursts_leave(context);
        resume_soon(cpu_ns);
        restore_signals(mask);
    } else if (is_exact() && runtime_is_recording() && self.unsafe_pc == cpu_context_pc(context)) {
        self.unsafe_pc = 0;
        resume_soon(cpu_time_ns());
    }
}

void bursts_resume(void) {
    if (!is_exact() || !runtime_is_recording()) return;
    self.is_resuming = false;
    counting_signal_self();
}

void bursts_stop_thread(void) {
    self.is_stopped = true;
    cpu_leave_copy();
    Counting *counting = self.counting;
    if (!counting) return;
    const uint64_t mask = block_signals();
    if (counting->is_active && counting->thread->has_stopped) close_unnoticed(moment_now());
    if (!counting->is_active) {
        self.counting = NULL;
        counting_release(counting);
    }
    restore_signals(mask);
}

void bursts_stop_process(void) {
    bursts_stop_thread();
    if (!is_exact()) return;
    const uint64_t mask = block_signals();
    counting_flush_others();
    restore_signals(mask);
}

void bursts_restart_in_child(void) {
    self = (__typeof__(self)){0};
    counting_restart_in_child();
    space_restart_in_child();
}

void bursts_before_unloading(void) {
    space_begin_change();
}

void bursts_after_unloading(void) {
    space_end_change();
    if (!copy_space.header) return;
    const uint64_t mask = block_signals();
    space_check_originals();
    restore_signals(mask);
}
