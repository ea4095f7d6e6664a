/* How the runtime gets into a dynamically linked program. */
#include "inprocess/hooks/languages.h"
#include "inprocess/libc/guarded.h"
#include "inprocess/libc/libc.h"
#include "inprocess/sampler/process.h"
#include "inprocess/sampler/runtime.h"
#include "inprocess/signals/stand_ins.h"

#include <dlfcn.h>
#include <unistd.h>

/* The linker's names. */
extern const char __ehdr_start[], __etext[], _end[]; // NOLINT(bugprone-reserved-identifier)

const char *const runtime_code[2] = {__ehdr_start, __etext};

static void (*real_exit)(int status) __attribute__((noreturn));
static __typeof__(signal) *real_sigset;

/* First called at start-up: a later dlsym could deadlock with a dlopen, or clear dlerror. */
const Libc *libc(void) {
    static Libc next = {.guards_exec = true};
    if (!next.dlclose) {
        next.pthread_create = dlsym(RTLD_NEXT, "pthread_create");
        next.pthread_cancel = dlsym(RTLD_NEXT, "pthread_cancel");
        next.thrd_create = dlsym(RTLD_NEXT, "thrd_create");
        next.sigaltstack = dlsym(RTLD_NEXT, "sigaltstack");
        next.sigaction = dlsym(RTLD_NEXT, "sigaction");
        next.signal = dlsym(RTLD_NEXT, "signal");
        next.sysv_signal = dlsym(RTLD_NEXT, "__sysv_signal");
        next.sched_yield = dlsym(RTLD_NEXT, "sched_yield");
        real_sigset = dlsym(RTLD_NEXT, "sigset");
        next.exit = dlsym(RTLD_NEXT, "_exit");
        real_exit = dlsym(RTLD_NEXT, "exit");
        next.dlclose = dlsym(RTLD_NEXT, "dlclose");
    }
    return &next;
}

/* LLVM withdraws its generated code in an exit handler, before any destructor of ours runs. */
EXPORTED __attribute__((noreturn)) void exit(int status) {
    libc();
    languages_before_exit();
    real_exit(status);
}

/* The older relatives of `signal`, each of which returns the handler that was installed before. */
EXPORTED sighandler_t sigset(int number, sighandler_t handler) {
    libc();
    return install_handler(real_sigset, number, handler);
}

EXPORTED sighandler_t sysv_signal(int number, sighandler_t handler) {
    return install_handler(libc()->sysv_signal, number, handler);
}

EXPORTED __typeof__(signal) bsd_signal;
EXPORTED sighandler_t bsd_signal(int number, sighandler_t handler) {
    return install_handler(libc()->signal, number, handler);
}

EXPORTED sighandler_t ssignal(int number, sighandler_t handler) {
    return install_handler(libc()->signal, number, handler);
}

static void start_once(char **environment) {
    static bool has_started;
    if (has_started || !environment) return;
    has_started = true;
    libc();
    guarded_find_all();
    mappings_add((void *)__ehdr_start, (size_t)(_end - __ehdr_start));
    runtime_start(environment);
}

/* Linked with -z initfirst, so that other libraries' constructors are seen. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment) {
    (void)argc;
    (void)argv;
    start_once(environment);
}

/* Only one library can come first, and before glibc 2.34 that is libpthread. */
void libc_start_runtime(void) {
    start_once(environ);
}
