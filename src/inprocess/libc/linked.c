/* How the runtime gets into a static program: as one object file, which runtime.cmake makes, and
   the linker's --wrap. */
#include "inprocess/libc/libc.h"
#include "inprocess/sampler/process.h"
#include "inprocess/sampler/runtime.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#define REAL(name) extern __typeof__(name) real_##name __asm__("__real_" #name)
REAL(pthread_create);
REAL(pthread_cancel);
REAL(thrd_create);
REAL(sigaltstack);
REAL(dlclose);
REAL(_exit) __attribute__((noreturn));

/* These go by glibc's other names for them, so that a link command without their --wrap works. */
extern __typeof__(sigaction) aliased_sigaction __asm__("__sigaction");
extern __typeof__(signal) aliased_signal __asm__("bsd_signal");
extern int aliased_sched_yield(void) __asm__("__sched_yield");

extern const char code_start[] __asm__("__start_flopwatch_code");
extern const char code_end[] __asm__("__stop_flopwatch_code");

const char *const runtime_code[2] = {code_start, code_end};

const Libc *libc(void) {
    static const Libc real = {real_pthread_create,
                              real_pthread_cancel,
                              real_thrd_create,
                              real_sigaltstack,
                              real__exit,
                              real_dlclose,
                              aliased_sigaction,
                              aliased_signal,
                              sysv_signal,
                              aliased_sched_yield,
                              false};
    return &real;
}

/* Nothing runs before `start`. */
void libc_start_runtime(void) {}

/* A program with an interpreter gets the preloaded runtime, and two would fight. */
static void start(int argc, char **argv, char **environment) {
    (void)argc;
    (void)argv;
    if (!getauxval(AT_BASE)) runtime_start(environment);
}

__attribute__((used, section(".preinit_array"))) static __typeof__(start) *const first = start;

__attribute__((used, aligned(4), section(".note.flopwatch"))) static const LinkedNote note =
    LINKED_NOTE;
