/* Ways of being queued for a CPU. Each scenario shares one with a rival that is not profiled. */
#include "truth.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns the rival, which is a bare copy of this process and dies with it. */
static pid_t start_rival(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    const pid_t rival = (pid_t)syscall(SYS_fork);
    if (rival) return rival;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    spin_until(now() + 60);
    syscall(SYS_exit, 0);
    return 0;
}

static void print_time_queued(void) {
    char text[80] = "";
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (file && fgets(text, sizeof text, file))
        truth("queued", strtod(strchr(text, ' '), NULL) / 1e9);
}

KEEP static void compute(double seconds) {
    spin_until(now() + seconds);
}

KEEP static void yield(double seconds) {
    for (const double end = now() + seconds; now() < end;) sched_yield();
}

KEEP static void yield_by_number(double seconds) {
    for (const double end = now() + seconds; now() < end;) syscall(SYS_sched_yield);
}

static long count_preemptions(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

/* It gives way often even on a busy machine, where a few yields would pass for preemptions. */
KEEP static void yield_directly(double seconds) {
    const long enough = count_preemptions() + 16;
    for (const double end = now() + seconds; now() < end || count_preemptions() < enough;) {
        long number = SYS_sched_yield;
        __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
    }
}

KEEP static void doze(double seconds) {
    for (const double end = now() + seconds; now() < end;) nap(1e-5);
}

/* Computes for `arguments[0]` seconds and then waits, by turns. */
static void alternate(char **arguments, void (*wait)(double), const char *name) {
    const double computing_s = strtod(arguments[0], NULL);
    double seconds[2] = {0};
    start_rival();
    while (seconds[0] + seconds[1] < 1) {
        const double start = now();
        compute(computing_s);
        const double middle = now();
        wait(0.02);
        seconds[0] += middle - start;
        seconds[1] += now() - middle;
    }
    truth("compute", seconds[0]);
    truth(name, seconds[1]);
    print_time_queued();
}

static void yields(char **arguments) {
    alternate(arguments, yield, "yield");
}

static void numbered_yields(char **arguments) {
    alternate(arguments, yield_by_number, "yield_by_number");
}

static void raw_yields(char **arguments) {
    alternate(arguments, yield_directly, "yield_directly");
}

/* As a batch job, a thread that wakes does not take the CPU from its rival. */
static void wakings(char **arguments) {
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    alternate(arguments, doze, "doze");
}

KEEP static void alone(void) {
    spin(0.06);
}

KEEP static void rivalled(void) {
    spin(0.03);
}

/* The phases are shorter than the windows over which CPU time is shared out. */
static void phases(char **unused) {
    const pid_t rivals[] = {start_rival(), start_rival(), start_rival()};
    double seconds[2] = {0};
    for (int round = 0; round < 16; round++) {
        for (int i = 0; i < 3; i++) kill(rivals[i], round % 2 ? SIGCONT : SIGSTOP);
        const double start = now();
        (round % 2 ? rivalled : alone)();
        seconds[round % 2] += now() - start;
    }
    truth("alone", seconds[0]);
    truth("rivalled", seconds[1]);
    print_time_queued();
}

static void *compute_and_yield(void *computing_s) {
    for (const double end = now() + 1; now() < end;) {
        compute(*(const double *)computing_s);
        yield(0.05);
    }
    return NULL;
}

/* The rivals are two threads, if they are given one CPU. */
static void pair(char **unused) {
    pthread_t other;
    pthread_create(&other, NULL, compute_and_yield, &(double){0.15});
    compute_and_yield(&(double){0.01});
    pthread_join(other, NULL);
}

RUN_SCENARIOS(SCENARIO(pair), SCENARIO(yields), SCENARIO(numbered_yields), SCENARIO(raw_yields),
              SCENARIO(wakings), SCENARIO(phases))
