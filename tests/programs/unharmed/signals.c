/* Signals, signal stacks and timers. Each scenario prints the same with and without a profiler. */
#include "checked.h"

#include <asm/prctl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, CANCEL_SIGNAL = 32 };

static void print_mask(void *unused) {
    unsigned long mask = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    /* Whether glibc's handler blocks its own signal depends on where the thread was. */
    truth("mask", (double)(mask & ~(1UL << (CANCEL_SIGNAL - 1))));
}

static void *be_cancelled(void *is_computing) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    pthread_cleanup_push(print_mask, NULL);
    if (is_computing) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    if (is_computing)
        for (volatile long turns = 0;;) turns++;
    pause();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancelled(char **unused) {
    for (long round = 0; round < 4; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, be_cancelled, (void *)(round % 2)) == 0);
        nap(0.15);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    }
}

static size_t handler_bytes;
static stack_t own_stack;

KEEP static void on_signal(int number, siginfo_t *info, void *context) {
    volatile char used[handler_bytes];
    for (size_t i = 0; i < handler_bytes; i++) used[i] = 1;
    spin(0.05);
    stack_t seen;
    sigaltstack(NULL, &seen);
    const int is_inside = (size_t)((char *)used - (char *)own_stack.ss_sp) < own_stack.ss_size;
    const int has_signal = sigismember(&((ucontext_t *)context)->uc_sigmask, SIGWINCH);
    char line[] = {(char)('a' + info->si_signo), (char)('0' + used[0]),    (char)('0' + is_inside),
                   (char)('0' + seen.ss_flags),  (char)('0' + has_signal), '\n'};
    CHECK(write(STDOUT_FILENO, line, sizeof line) > 0);
}

/* The arguments are what the handler uses, and the size of its signal stack or 0. */
static void large_handler(char **words) {
    handler_bytes = strtoul(words[0], NULL, 10);
    own_stack.ss_size = strtoul(words[1], NULL, 10);
    own_stack.ss_sp = own_stack.ss_size ? malloc(own_stack.ss_size) : NULL;
    if (own_stack.ss_size) CHECK(sigaltstack(&own_stack, NULL) == 0);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    sigset_t both;
    sigemptyset(&both);
    for (int number = SIGUSR1; number <= SIGUSR2; number += SIGUSR2 - SIGUSR1) {
        sigaddset(&both, number);
        CHECK(sigaction(number, &action, NULL) == 0);
    }
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_sigaction == on_signal);
    volatile double value = 3;
    const double kept = value / 7;
    CHECK(raise(SIGUSR1) == 0);
    /* Both frames are built before either handler starts. */
    if (!own_stack.ss_size) {
        sigprocmask(SIG_BLOCK, &both, NULL);
        CHECK(raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0);
        sigprocmask(SIG_UNBLOCK, &both, NULL);
    }
    truth("kept", kept);
}

static INLINE long raw_call(long number, long first, long second) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
    return number;
}

/* Computes with the thread pointer in the middle of its own data, and then in no mapping at all. */
static void own_thread_pointer(char **unused) {
    static unsigned char storage[4 * PAGE];
    memset(storage, 0xa5, sizeof storage);
    long original = 0;
    raw_call(SYS_arch_prctl, ARCH_GET_FS, (long)&original);
    for (int is_mapped = 1; is_mapped >= 0; is_mapped--) {
        raw_call(SYS_arch_prctl, ARCH_SET_FS,
                 is_mapped ? (long)(storage + sizeof storage / 2) : 4L * PAGE);
        for (struct timespec used = {0};
             used.tv_sec == 0 && used.tv_nsec < (2 - is_mapped) * 150000000L;) {
            for (volatile int turn = 0; turn < 100000;) turn++;
            raw_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&used);
        }
    }
    raw_call(SYS_arch_prctl, ARCH_SET_FS, original);
    for (size_t i = 0; i < sizeof storage; i++) CHECK(storage[i] == 0xa5);
    truth("intact", 1);
}

/* The argument names the function that starts the next program. */
static void exec_blocked(char **words) {
    const unsigned long all = ~0UL;
    char *nothing[] = {NULL};
    char *command[] = {"/proc/self/exe", "unblock", NULL};
    spin(0.1);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    spin(0.05);
    environ = nothing;
    if (strcmp(words[0], "execve") == 0) execve(command[0], command, nothing);
    if (strcmp(words[0], "execvp") == 0) execvp(command[0], command);
    if (strcmp(words[0], "execl") == 0) execl(command[0], command[0], command[1], NULL);
    if (strcmp(words[0], "execle") == 0)
        execle(command[0], command[0], command[1], NULL, (char *[]){"KEPT=1", NULL});
    if (strcmp(words[0], "syscall") == 0) syscall(SYS_execve, command[0], command, nothing);
    abort();
}

static void unblock(char **words) {
    const unsigned long none = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
    truth("has_variable", getenv("KEPT") != NULL && !words[0]);
}

static pthread_barrier_t all_started;

static void *wait_twice(void *unused) {
    pthread_barrier_wait(&all_started);
    pthread_barrier_wait(&all_started);
    return NULL;
}

/* The arguments are how many threads, and how many timers of its own. */
static void own_timers(char **words) {
    const unsigned threads = (unsigned)strtoul(words[0], NULL, 10);
    pthread_barrier_init(&all_started, NULL, threads + 1);
    pthread_t thread;
    for (unsigned i = 0; i < threads; i++)
        CHECK(pthread_create(&thread, NULL, wait_twice, NULL) == 0);
    pthread_barrier_wait(&all_started);
    timer_t timer = NULL;
    long made = 0;
    while (made < strtol(words[1], NULL, 10) && timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0)
        made++;
    truth("timers", (double)made);
}

static void on_expiry(union sigval unused) {}

KEEP static void work(void) {
    spin(0.3);
}

static void after_timer_thread(char **unused) {
    timer_t timer = NULL;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_expiry};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    TIMED(work);
}

RUN_SCENARIOS(SCENARIO(cancelled), SCENARIO(large_handler), SCENARIO(own_thread_pointer),
              SCENARIO(exec_blocked), SCENARIO(unblock), SCENARIO(own_timers),
              SCENARIO(after_timer_thread))
