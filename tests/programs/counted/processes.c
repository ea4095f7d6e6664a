/* Arithmetic, threads, children and sleeps. */
#include "kernel.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef ARRAY_BYTES
#define ARRAY_BYTES 4096
#endif

static volatile char array[ARRAY_BYTES], after_array;

/* Keeps values in all of the red zone, and the carry flag alive from one turn to the next. */
KEEP static uint64_t in_red_zone(long turns) {
    uint64_t sum = 1;
    __asm__ volatile("   movq $-16, %%rdx\n"
                     "1: movq %%rdx, (%%rsp, %%rdx, 8); incq %%rdx; jnz 1b; stc\n"
                     "2: .irp at, -128, -120, -64, -16, -8\n"
                     "   adcq \\at(%%rsp), %0; rclq %0; movq %0, \\at(%%rsp)\n"
                     "   .endr\n"
                     "   leaq 3f(%%rip), %%rdx; jmp *%%rdx\n"
                     "3: decq %1; jnz 2b"
                     : "+a"(sum), "+c"(turns)
                     :
                     : "rdx", "cc", "memory");
    return sum;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void results(char **unused) {
    enum { COUNT = 50000 };
    static double values[COUNT];
    array[ARRAY_BYTES - 1] = after_array = 1;
    truth("result", work(ROUNDS));
    printf("red zone %lx\n", in_red_zone(5000000));
    long double sum = 0;
    for (int i = 0; i < COUNT; i++) values[i] = sin(i) * exp(cos(i)) + pow(i, 0.3);
    qsort(values, COUNT, sizeof *values, compare);
    for (int i = 0; i < COUNT; i++) {
        char text[32];
        (void)snprintf(text, sizeof text, "%.12g", values[i]);
        sum = sum * 0.999L + strtod(text, NULL);
    }
    printf("sum is %La\n", sum);
    print_flops();
}

static void set_raw_mask(uint64_t mask) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

static void unblock(char **unused) {
    set_raw_mask(0);
    truth("unblocked", 1);
}

static void await(pid_t child) {
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void children(char **unused) {
    char *const command[] = {"/bin/true", NULL};
    const double expected = work(ROUNDS / 40);
    for (int i = 0; i < 12; i++) {
        work(ROUNDS / 10);
        pid_t child = 0;
        if (i % 4 == 0 && (child = fork()) == 0) _exit(work(ROUNDS / 40) != expected);
        if (i % 4 == 0) kernel_calls += ROUNDS / 40;
        if (i % 4 == 1 && (child = (pid_t)syscall(SYS_fork)) == 0) _exit(0);
        if (i % 4 == 2 && (child = vfork()) == 0) { // NOLINT(clang-analyzer-security.*)
            execv(command[0], command);
            _exit(1);
        }
        if (i % 4 == 3) CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
        await(child);
    }
    print_flops();
}

/* As Go does. The next program has no handler for any signal that is left pending. */
static void exec_with_signals_blocked(char **unused) {
    work(ROUNDS);
    print_flops();
    set_raw_mask(UINT64_MAX);
    execve("/proc/self/exe", (char *[]){"processes", "unblock", NULL}, (char *[]){NULL});
}

KEEP static void sleep_briefly(void) {
    CHECK(nap(0.0005) == 0); /* sleep */
    CHECK(poll(NULL, 0, 1) == 0);
}

KEEP static void alternate(void) {
    for (int i = 0; i < 200; i++) {
        work(ROUNDS / 200);
        sleep_briefly();
    }
}

static void sleeps(char **unused) {
    alternate();
    print_flops();
}

static void *work_briefly(void *result) {
    *(double *)result = work(ROUNDS / 100);
    return NULL;
}

static void brief_threads(char **unused) {
    enum { AT_ONCE = 4 };
    const double expected = work(ROUNDS / 100);
    for (int round = 0; round < 150; round++) {
        pthread_t threads[AT_ONCE];
        double found[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            pthread_create(&threads[i], NULL, work_briefly, &found[i]);
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(pthread_join(threads[i], NULL) == 0 && found[i] == expected);
    }
    print_flops();
}

/* The recording is written twice a second. */
static void kill_recorder(char **unused) {
    work(ROUNDS);
    nap(0.7);
    work(ROUNDS / 10);
    if (getenv("FLOPWATCH_CHANNEL")) kill(getppid(), SIGKILL);
    results(NULL);
}

RUN_SCENARIOS(SCENARIO(results), SCENARIO(unblock), SCENARIO(children),
              SCENARIO(exec_with_signals_blocked), SCENARIO(sleeps), SCENARIO(brief_threads),
              SCENARIO(kill_recorder))
