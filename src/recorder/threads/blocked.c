#include "recorder/threads/blocked.h"

#include "code/unwind/stack_memory.h"
#include "code/unwind/unwinder.h"
#include "recorder/threads/regions.h"
#include "recorder/threads/threads.h"

enum {
    /* A late poll does not make the wait that it happens to find any longer. */
    MAX_INTERVALS_PER_SIGHTING = 4,
    /* How long to watch for a thread that woke under our eyes to come back to the same wait. */
    SECOND_LOOK_NS = 200000,
};

static const char stopped_marker[] = "[stopped]";

typedef struct {
    TaskPosition position;
    Ending ending; /* the sites are in the process's scratch array */
    bool searched;
    bool held_still;
} Sighting;

static bool has_not_run(Thread *thread, const SchedulerClocks *since) {
    SchedulerClocks now;
    return task_read_clocks(&thread->task, &now) && now.arrivals == since->arrivals &&
           now.cpu_ns == since->cpu_ns;
}

static Sighting read_stack(Process *process, Thread *thread, TaskPosition position,
                           const SchedulerClocks *before) {
    Frame frame = {.site = position.pc | SITE_INTERRUPTED, .known = 1U << CPU_SP};
    frame.registers[CPU_SP] = position.sp;
    /* vfork keeps its return address there, since its child uses the stack. */
    frame.registers[CPU_FIRST_ARGUMENT] = position.first_argument;
    if (position.syscall != NO_SYSCALL) frame.known |= 1U << CPU_FIRST_ARGUMENT;
    RemoteStack stack;
    Sighting sighting = {.position = position};
    const Peephole *peephole = &process->channel->peephole;
    if (position.from_peephole) {
        const uint32_t size = peephole->stack_size;
        remote_stack_adopt(
            &stack, process->memory_fd,
            stack_copy(position.sp, peephole->stack, MIN(size, sizeof peephole->stack)));
        sighting.held_still = peephole->held_still;
    } else {
        remote_stack_open(&stack, process->memory_fd, position.sp);
        sighting.held_still = has_not_run(thread, before);
    }

    const Interpreted *interpreted = runtimes_begin_stack(process->runtimes);
    if (interpreted) runtimes_read_thread(process->runtimes, (uint32_t)thread->task.tid);
    Unwinder unwinder = {.space = process->space,
                         .memory = &stack.memory,
                         .hints = process->search_hints,
                         .sps = interpreted ? interpreted->sps : NULL};
    process->space->may_refresh = true;
    g_array_set_size(process->sites, 0);
    sighting.ending = unwind(&unwinder, frame, process->sites);
    sighting.searched = unwinder.searched;
    if (stack.fetches > 1 || interpreted) sighting.held_still &= has_not_run(thread, before);
    sighting.ending = runtimes_weave(process->runtimes, process->sites, sighting.ending);
    return sighting;
}

/* A stack read while its thread woke is as good as any if it passed every check, and is the very
   stack of the thread's last wait. */
static bool is_trustworthy(const Process *process, const Thread *thread, const Sighting *sighting) {
    return sighting->held_still ||
           (sighting->ending == STACK_COMPLETE &&
            process->sites->len == thread->last_blocked.sites->len &&
            last_stack_shared(&thread->last_blocked, process->space, process->sites,
                              STACK_COMPLETE) == process->sites->len);
}

static Sighting look(Process *process, Thread *thread, TaskPosition position) {
    Sighting sighting = read_stack(process, thread, position, &thread->polled);
    const uint64_t deadline = monotonic_ns() + SECOND_LOOK_NS;
    while (!is_trustworthy(process, thread, &sighting)) {
        SchedulerClocks clocks;
        if (monotonic_ns() > deadline || !task_read_clocks(&thread->task, &clocks)) {
            g_array_set_size(process->sites, 1);
            return (Sighting){.position = position, .ending = STACK_MOVED};
        }
        const TaskPosition again =
            task_read_position(&thread->task, &process->channel->peephole, false);
        if (again.state == TASK_BLOCKED && again.sp == position.sp && again.pc == position.pc)
            sighting = read_stack(process, thread, again, &clocks);
    }
    return sighting;
}

static uint64_t wait_id(Process *process, long syscall) {
    uint64_t id = (uintptr_t)g_hash_table_lookup(process->waits, KEY(syscall));
    if (id) return id;
    id = g_hash_table_size(process->waits) + 1;
    g_hash_table_insert(process->waits, KEY(syscall), KEY(id));
    g_autofree char *numbered = g_strdup_printf("system call %ld", syscall);
    const char *name = syscall == NO_SYSCALL ? "page fault" : syscall_name(syscall);
    STREAM_PUT(process->stream, RECORD_WAIT, TEXT(name ? name : numbered));
    return id;
}

/* Sets the thread's stay to the wait that it is in now. False if that is none of the program's. */
static bool start_stay(Process *process, Thread *thread, TaskPosition position) {
    if ((process->session->is_stopped || position.syscall == NO_SYSCALL) &&
        task_is_stopped(&thread->task)) {
        thread_flush_wait(process, thread);
        thread->stay = (Stay){.stack = stack_writer_marker(process->stacks, stopped_marker)};
        return true;
    }
    Sighting sighting = {.ending = STACK_NO_ACCESS};
    const uint64_t region = regions_of_blocked(process, thread);
    g_array_set_size(process->sites, 0);
    if (position.state == TASK_BLOCKED) {
        if (stack_writer_is_ours(process->stacks, position.pc)) return false;
        sighting = look(process, thread, position);
    }
    /* During an exec, the position is already in the next program. */
    if (sighting.ending != STACK_COMPLETE && !process_is_alive(process)) return false;
    thread_flush_wait(process, thread);
    thread->stay =
        (Stay){.stack = stack_writer_add(process->stacks, process->sites, sighting.ending,
                                         &thread->last_blocked),
               .wait = position.state == TASK_BLOCKED ? wait_id(process, position.syscall) : 0,
               .flags = sighting.searched ? SAMPLE_SEARCHED : 0,
               .region = region};
    return true;
}

static void charge_marker(Process *process, Thread *thread, const char *marker, uint64_t since_ns) {
    if (thread->ended || !task_read_clocks(&thread->task, &thread->polled)) return;
    thread_flush_wait(process, thread);
    thread->polled_ns = monotonic_ns();
    accounts_note_scheduler(&thread->accounts, thread->polled_ns, thread->polled.cpu_ns,
                            thread->polled.queued_ns - thread->start_queued_ns);
    const uint64_t clock_ns = accounts_charge_blocked(&thread->accounts);
    thread->stay = (Stay){.stack = stack_writer_marker(process->stacks, marker),
                          .time_ns = thread->polled_ns,
                          .draws = 1,
                          .certain_ns = MIN(thread->polled_ns - since_ns, clock_ns),
                          .clock_ns = clock_ns};
    thread_flush_wait(process, thread);
    thread->was_blocked = false;
}

void blocked_settle_with_us(Process *process, Thread *thread, uint64_t since_ns) {
    charge_marker(process, thread, "[flopwatch: hooking libraries]", since_ns);
}

void blocked_charge_to_us(Process *process, Thread *thread, uint64_t since_ns) {
    if (monotonic_ns() >= since_ns + process->session->period_ns)
        blocked_settle_with_us(process, thread, since_ns);
}

void blocked_note_stop(Process *process, Thread *thread, uint64_t interval_ns) {
    /* A stop wakes even a sleeping thread, so one that has not run was not stopped. */
    if (thread->was_blocked && has_not_run(thread, &thread->polled) &&
        !task_is_stopped(&thread->task))
        return;
    if (monotonic_ns() > thread->polled_ns + 2 * interval_ns)
        charge_marker(process, thread, stopped_marker, thread->polled_ns);
    thread->was_blocked = false;
}

bool blocked_poll(Process *process, Thread *thread, uint64_t interval_ns) {
    const SchedulerClocks before = thread->polled;
    if (!task_read_clocks(&thread->task, &thread->polled)) return false;
    const uint64_t now = monotonic_ns();
    const bool same_wait = thread->was_blocked && thread->polled.arrivals == before.arrivals &&
                           thread->polled.cpu_ns == before.cpu_ns;
    const TaskPosition position =
        same_wait ? (TaskPosition){.state = TASK_BLOCKED}
                  : task_read_position(&thread->task, &process->channel->peephole,
                                       thread->polled.arrivals == before.arrivals);
    if (position.state == TASK_GONE) return false;

    const uint64_t since_last = now - MIN(now, thread->polled_ns);
    thread->polled_ns = now;
    accounts_note_scheduler(&thread->accounts, now, thread->polled.cpu_ns,
                            thread->polled.queued_ns - thread->start_queued_ns);
    if (!same_wait && (thread->was_blocked || position.state != TASK_RUNNING))
        process->session->last_change_ns = now;
    thread->was_blocked =
        same_wait || (position.state != TASK_RUNNING && start_stay(process, thread, position));
    if (!thread->was_blocked) return true;

    if (same_wait)
        thread->stay.certain_ns += since_last;
    else
        thread->stay.nominal_ns += MIN(since_last, MAX_INTERVALS_PER_SIGHTING * interval_ns);
    thread->stay.time_ns = now;
    thread->stay.draws++;

    thread->stay.clock_ns += accounts_charge_blocked(&thread->accounts);
    return true;
}
