#include "machine/team.h"

#include "machine/probe.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

struct Member {
    Team *team;
    unsigned cpu;
    char *mapping;
    size_t bytes;
    GArray *trials; /* Ranges of nanoseconds */
    uint64_t started_ns, cpu_ns, elapsed_ns;
    int pin_error;
};

struct Team {
    unsigned size, running;
    TeamJob *job;
    void *context;
    atomic_uint arrivals;
    atomic_bool is_broken; /* a thread did not start, so nobody may wait for it */
    Member members[];
};

char *member_memory(const Member *member) {
    return member->mapping + (-(uintptr_t)member->mapping & (HUGE_PAGE_BYTES - 1));
}

/* Spins, since waking from a sleep takes longer than a trial. */
void member_start_trial(Member *member) {
    Team *team = member->team;
    const unsigned everyone = team->running * (member->trials->len + 1);
    team->arrivals++;
    while (team->arrivals < everyone && !team->is_broken) probe_relax();
    member->started_ns = monotonic_ns();
}

void member_end_trial(Member *member) {
    const Range trial = {member->started_ns, monotonic_ns()};
    g_array_append_val(member->trials, trial);
}

static int pin_to(unsigned cpu) {
    cpu_set_t *set = CPU_ALLOC(cpu + 1);
    const size_t size = CPU_ALLOC_SIZE(cpu + 1);
    CPU_ZERO_S(size, set);
    CPU_SET_S(cpu, size, set);
    const int cause = sched_setaffinity(0, size, set) == 0 ? 0 : errno;
    CPU_FREE(set);
    return cause;
}

static uint64_t thread_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *work(void *pointer) {
    Member *member = pointer;
    member->pin_error = pin_to(member->cpu);
    g_array_set_size(member->trials, 0);
    const uint64_t start = monotonic_ns();
    const uint64_t cpu_start = thread_cpu_ns();
    member->team->job(member, member->team->context);
    member->cpu_ns += thread_cpu_ns() - cpu_start;
    member->elapsed_ns += monotonic_ns() - start;
    return NULL;
}

static GArray *joint_seconds(const Team *team) {
    GArray *seconds = ARRAY_OF(double);
    for (unsigned i = 0; i < team->members[0].trials->len; i++) {
        Range all = {UINT64_MAX, 0};
        for (unsigned m = 0; m < team->running; m++) {
            const Range *own = AT(team->members[m].trials, Range, i);
            all = (Range){MIN(all.start, own->start), MAX(all.end, own->end)};
        }
        g_array_append_vals(seconds, &(double){(double)MAX(all.end - all.start, 1) / 1e9}, 1);
    }
    return seconds;
}

GArray *team_run(Team *team, unsigned threads, TeamJob *job, void *context, GError **error) {
    team->running = threads;
    team->job = job;
    team->context = context;
    team->arrivals = 0;
    g_autofree GThread **started = g_new0(GThread *, threads);
    for (unsigned i = 0; i < threads && !team->is_broken; i++) {
        started[i] = g_thread_try_new("probe", work, &team->members[i], NULL);
        team->is_broken = !started[i];
    }
    for (unsigned i = 0; i < threads && started[i]; i++) g_thread_join(started[i]);
    if (team->is_broken) {
        fail(error, "cannot start %u threads; raise `ulimit -u`, or use taskset to take fewer CPUs",
             threads);
        return NULL;
    }
    for (const Member *member = team->members; member < team->members + threads; member++) {
        if (!member->pin_error) continue;
        fail(error, "cannot pin a thread to CPU %u: %s; use taskset to name the CPUs to measure",
             member->cpu, g_strerror(member->pin_error));
        return NULL;
    }
    return joint_seconds(team);
}

double team_cpu_share(const Team *team) {
    double least = 1;
    for (const Member *member = team->members; member < team->members + team->size; member++)
        least = MIN(least, (double)member->cpu_ns / (double)MAX(member->elapsed_ns, 1));
    return least;
}

/* Huge pages keep misses in the TLB from looking like misses in a cache. */
static bool map_memory(Member *member, GError **error) {
    const size_t length = member->bytes + HUGE_PAGE_BYTES;
    void *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return fail(error, "cannot get %zu MiB of memory to measure in: %s; raise `ulimit -v`",
                    length >> 20, g_strerror(errno));
    member->mapping = mapping;
    madvise(mapping, length, MADV_HUGEPAGE);
    return true;
}

static void touch_memory(Member *member, void *context G_GNUC_UNUSED) {
    memset(member_memory(member), 1, member->bytes);
}

Team *team_new(const GArray *cpus, size_t first_bytes, size_t other_bytes, GError **error) {
    g_assert(cpus->len > 0);
    g_autoptr(Team) team = g_malloc0(sizeof(Team) + cpus->len * sizeof(Member));
    for (unsigned i = 0; i < cpus->len; i++) {
        team->members[team->size++] = (Member){.team = team,
                                               .cpu = *AT(cpus, unsigned, i),
                                               .bytes = i ? other_bytes : first_bytes,
                                               .trials = ARRAY_OF(Range)};
        if (!map_memory(&team->members[i], error)) return NULL;
    }
    g_autoptr(GArray) none = team_run(team, team->size, touch_memory, NULL, error);
    return none ? g_steal_pointer(&team) : NULL;
}

void team_free(Team *team) {
    for (Member *member = team->members; member < team->members + team->size; member++) {
        if (member->mapping) munmap(member->mapping, member->bytes + HUGE_PAGE_BYTES);
        g_array_unref(member->trials);
    }
    g_free(team);
}
