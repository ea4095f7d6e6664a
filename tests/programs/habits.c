/* What programs do that has made other profilers hang them, crash them or misread them. */
#include "truth.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <float.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

static long number(const char *text) {
    return strtol(text, NULL, 10);
}

static void require(int holds) {
    if (!holds) abort();
}

KEEP static void work(void) {
    spin(0.3);
}

KEEP static void only_work(char **unused) {
    TIMED(work);
}

static void await(pid_t child) {
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0);
}

KEEP static void by_vfork(void) {
    const pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        nap(0.05); // NOLINT(clang-analyzer-unix.Vfork): the parent is to be seen waiting
        execl("/proc/self/exe", "habits", "only_work", NULL);
        _exit(1);
    }
    await(child);
}

KEEP static void by_system(void) {
    require(system("exec /proc/$PPID/exe only_work") == 0);
}

KEEP static void by_bare_fork(void) {
    const pid_t child = (pid_t)syscall(SYS_fork);
    if (child == 0) exit(0);
    await(child);
}

static void children(char **unused) {
    by_vfork();
    by_system();
    by_bare_fork();
}

static void brief_children(char **unused) {
    for (int i = 0; i < 50; i++) {
        const pid_t child = fork();
        if (child == 0) {
            spin(0.002);
            _exit(0);
        }
        await(child);
    }
}

static void spawn_without_environment(char **command) {
    pid_t child = 0;
    require(posix_spawnp(&child, command[0], NULL, NULL, command, (char *[]){NULL}) == 0);
    await(child);
}

static void daemonise(char **unused) {
    require(daemon(1, 1) == 0);
    work();
    truth("survived", 1);
}

/* Each argument after the first is copied over it in place, as cp does, and then loaded. */
static void reload(char **paths) {
    for (char **source = paths + 1; *source; source++) {
        pid_t child = 0;
        posix_spawnp(&child, "cp", NULL, NULL, (char *[]){"cp", *source, *paths, NULL}, environ);
        await(child);
        void *library = dlopen(*paths, RTLD_NOW);
        ((void (*)(void))dlsym(library, "plugin_entry"))();
        dlclose(library);
    }
    require(truncate(*paths, 0) == 0);
    nap(0.6);
}

static void replace_self(char **paths) {
    require(rename(paths[1], paths[0]) == 0);
    TIMED(work);
    if (fork() == 0) {
        work();
        _exit(0);
    }
    wait(NULL);
}

static volatile sig_atomic_t caught[NSIG];

static void count_signal(int signal) {
    caught[signal]++;
}

static void catch_all(int flags) {
    const struct sigaction action = {.sa_handler = count_signal, .sa_flags = flags};
    for (int signal = 1; signal < NSIG; signal++) sigaction(signal, &action, NULL);
}

static void count_timer(union sigval unused) {
    caught[0]++;
}

/* glibc's SIGEV_THREAD timers use the sampler's signal. */
static void own_signals(char **unused) {
    catch_all(0);
    timer_t timer = NULL;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = count_timer};
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++) require(raise(signal) == 0);
    TIMED(work);
    for (int signal = 0; signal < NSIG; signal++)
        require(caught[signal] == (signal == 0 || signal == SIGPROF || signal >= SIGRTMIN));
}

/* Prints how often a signal came, until its input ends. */
static void count_signals(char **words) {
    catch_all(SA_RESTART);
    if (words[1]) setpgid(0, 0);
    truth("pid", getpid());
    while (getchar() != EOF) truth("caught", caught[number(words[0])]);
}

static size_t handler_bytes;

KEEP static void on_own_stack(int signal) {
    volatile char used[handler_bytes + 1];
    used[0] = 0;
    work();
    caught[signal] = 1 + used[0];
}

/* The arguments are what its handler uses, and the size. */
static void signal_stack(char **words) {
    enum { PAGE = 4096 };
    stack_t seen;
    require(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    handler_bytes = (size_t)number(words[0]);
    const size_t size = (size_t)number(words[1]);
    char *pages = mmap(NULL, PAGE + size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, PAGE, PROT_NONE);
    require(sigaltstack(&(stack_t){.ss_sp = pages + PAGE, .ss_size = size}, NULL) == 0);
    TIMED(work);
    if (handler_bytes) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_own_stack, .sa_flags = SA_ONSTACK},
                  NULL);
        require(raise(SIGUSR1) == 0 && caught[SIGUSR1]);
    }
    require(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &seen) == 0);
    require(seen.ss_sp == pages + PAGE && seen.ss_size == size && seen.ss_flags == 0);
    require(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_DISABLE);
}

static void *wait_for_ever(void *unused) {
    pause();
    return NULL;
}

/* As a library opened with RTLD_DEEPBIND does. */
static void unseen_cancel(char **unused) {
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    ((int (*)(pthread_t))dlsym(dlopen("libc.so.6", RTLD_NOLOAD | RTLD_LAZY), "pthread_cancel"))(
        thread);
    pthread_join(thread, NULL);
    TIMED(work);
}

static pthread_barrier_t everyone;
static double member_s;
static _Atomic long members_ns;

KEEP static void nearly_full_stack(void) {
    volatile char used[56 << 10];
    used[0] = 0;
    members_ns += measured_spin(member_s + used[0]);
}

KEEP static void *member(void *unused) {
    pthread_barrier_wait(&everyone);
    nearly_full_stack();
    pthread_barrier_wait(&everyone);
    return NULL;
}

/* The arguments are the threads, the milliseconds of each, and perhaps how many times over. */
static void crowd(char **words) {
    static pthread_t threads[1024];
    const unsigned count = (unsigned)number(words[0]);
    member_s = (double)number(words[1]) / 1e3;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_barrier_init(&everyone, NULL, count);
    for (long rounds = words[2] ? number(words[2]) : 1; rounds > 0; rounds--) {
        for (unsigned i = 0; i < count; i++)
            require(!pthread_create(&threads[i], &small, member, NULL));
        for (unsigned i = 0; i < count; i++) pthread_join(threads[i], NULL);
    }
    truth("nearly_full_stack", (double)members_ns / 1e9);
}

static int traps;

static void on_trap(int signal) {
    truth("trapped", traps);
    _exit(0);
}

static void floating_point(char **unused) {
    static const int modes[] = {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    static volatile double third = 3, least = DBL_MIN, zero = 0;
    sigaction(SIGFPE, &(struct sigaction){.sa_handler = on_trap}, NULL);
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
    _mm_setcsr(_mm_getcsr() | 0x8040); /* flush to zero, and denormals are zero */
    for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++) {
        fesetround(modes[mode]);
        double sum = 0, flushed = 0;
        long double extended = 0;
        for (long i = 0; i < 10000000; i++) {
            sum += (double)i / third;
            flushed += least / third;
            extended += (long double)i / third;
        }
        printf("%a %a %La %x\n", sum, flushed, extended, _mm_getcsr());
    }
    traps = 1;
    truth("quotient", third / zero);
}

/* The recorder's writes fail from 0.7 s on, until the given time. */
static void fill_disk(char **words) {
    struct rlimit before;
    require(getenv("FLOPWATCH_CHANNEL") != NULL);
    spin(0.7);
    prlimit(getppid(), RLIMIT_FSIZE, NULL, &before);
    prlimit(getppid(), RLIMIT_FSIZE, &(struct rlimit){1, before.rlim_max}, NULL);
    by_vfork();
    nap(0.4);
    if (words[0]) prlimit(getppid(), RLIMIT_FSIZE, &before, NULL);
    truth("survived", 1);
}

KEEP static void until_input_ends(char **unused) {
    truth("pid", getpid());
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) != 0;) spin(0.01);
}

RUN_SCENARIOS(SCENARIO(only_work), SCENARIO(children), SCENARIO(brief_children),
              SCENARIO(spawn_without_environment), SCENARIO(daemonise), SCENARIO(reload),
              SCENARIO(replace_self), SCENARIO(own_signals), SCENARIO(count_signals),
              SCENARIO(signal_stack), SCENARIO(unseen_cancel), SCENARIO(crowd),
              SCENARIO(floating_point), SCENARIO(fill_disk), SCENARIO(until_input_ends))
