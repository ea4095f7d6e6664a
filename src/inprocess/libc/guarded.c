/* Stands in for the functions of libc that need a guard first. Only the preloaded runtime has
   these. Each ends in a jump to libc's own, so that it leaves no frame. */
#include "inprocess/libc/guarded.h"

#include "inprocess/guards/guards.h"
#include "inprocess/sampler/sampler.h"
#include "inprocess/sampler/yields.h"

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

/* These two are variadic in libc, and read this many arguments whatever they are given. */
EXPORTED long guarded_syscall(long number, long a, long b, long c, long d, long e,
                              long f) __asm__("syscall");
EXPORTED int guarded_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

static struct {
    __typeof__(guarded_syscall) *syscall;
    __typeof__(guarded_prctl) *prctl;
    __typeof__(execve) *execve, *execvpe;
    __typeof__(execv) *execv, *execvp;
    __typeof__(fexecve) *fexecve;
    __typeof__(timer_create) *timer_create;
} real;

static void *find(void **known, const char *name) {
    if (!*known) *known = dlsym(RTLD_NEXT, name);
    return *known;
}

#define FIND(name) ((__typeof__(real.name))find((void **)&real.name, #name))

void guarded_find_all(void) {
    (void)FIND(syscall);
    (void)FIND(prctl);
    (void)FIND(timer_create);
    (void)FIND(execve);
    (void)FIND(execvpe);
    (void)FIND(execv);
    (void)FIND(execvp);
    (void)FIND(fexecve);
}

static int yield_by_number(void) {
    return (int)FIND(syscall)(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
}

long guarded_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_sched_yield) return yields_time(yield_by_number);
    if (number == SYS_execve || number == SYS_execveat) guard_exec();
    if (number == SYS_io_uring_setup) guard_io_uring();
    if (number == SYS_prctl && (int)a == PR_SET_SECCOMP) guard_seccomp((uint32_t)b, (uint64_t)c);
    /* With flags, the first of these only asks whether the kernel has the system call. */
    if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b)
        guard_seccomp(SECCOMP_MODE_STRICT, 0);
    if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER)
        guard_seccomp(SECCOMP_MODE_FILTER, (uint64_t)c);
    return FIND(syscall)(number, a, b, c, d, e, f);
}

int guarded_prctl(int option, long a, long b, long c, long d) {
    if (option == PR_SET_SECCOMP) guard_seccomp((uint32_t)a, (uint64_t)b);
    return FIND(prctl)(option, a, b, c, d);
}

/* A newer glibc installs a handler for our signal here. */
EXPORTED int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer) {
    const int result = FIND(timer_create)(clock, event, timer);
    if (result == 0 && event && event->sigev_notify == SIGEV_THREAD && runtime_is_recording()) {
        sampler_claim_signal();
        sampler_note_timer_thread();
    }
    return result;
}

EXPORTED int execve(const char *path, char *const words[], char *const environment[]) {
    guard_exec();
    return FIND(execve)(path, words, environment);
}

EXPORTED int execvpe(const char *file, char *const words[], char *const environment[]) {
    guard_exec();
    return FIND(execvpe)(file, words, environment);
}

EXPORTED int fexecve(int file, char *const words[], char *const environment[]) {
    guard_exec();
    return FIND(fexecve)(file, words, environment);
}

EXPORTED int execv(const char *path, char *const words[]) {
    guard_exec();
    return FIND(execv)(path, words);
}

EXPORTED int execvp(const char *file, char *const words[]) {
    guard_exec();
    return FIND(execvp)(file, words);
}

/* For execl and its relatives, whose words end in NULL. */
static int exec_list(__typeof__(execve) *run, const char *file, const char *first, va_list rest,
                     bool has_environment) {
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *)) count++;
    va_end(counted);
    char *words[count];
    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++) words[i] = va_arg(rest, char *);
    return run(file, words, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, run, has_environment)                                                      \
    EXPORTED int name(const char *file, const char *first, ...) {                                  \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        const int result = exec_list(run, file, first, rest, has_environment);                     \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)
