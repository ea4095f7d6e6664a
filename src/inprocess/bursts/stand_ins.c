/* The functions of libc through which a program could notice the copies, or outdate them. */
#include "inprocess/bursts/bursts.h"
#include "inprocess/bursts/handlers.h"
#include "inprocess/bursts/syscalls.h"
#include "inprocess/libc/libc.h"

#include <sys/mman.h>

/* The two kinds of handler differ only in the arguments that they ignore. */
static SignalHandler *as_full(sighandler_t handler) {
    return (SignalHandler *)(uintptr_t)handler;
}

static sighandler_t as_plain(SignalHandler *handler) {
    return (sighandler_t)(uintptr_t)handler;
}

EXPORTED int sigaction(int number, const struct sigaction *wanted, struct sigaction *before) {
    struct sigaction wrapped = {0};
    if (wanted) {
        kernel_copy(&wrapped, wanted, sizeof wrapped);
        wrapped.sa_sigaction = handler_wrapped(wrapped.sa_sigaction);
    }
    const int result = libc()->sigaction(number, wanted ? &wrapped : NULL, before);
    if (result == 0 && before) before->sa_sigaction = handler_unwrapped(before->sa_sigaction);
    bursts_resume();
    return result;
}

static sighandler_t install(__typeof__(signal) *real, int number, sighandler_t handler) {
    const sighandler_t before = real(number, as_plain(handler_wrapped(as_full(handler))));
    bursts_resume();
    return as_plain(handler_unwrapped(as_full(before)));
}

EXPORTED sighandler_t signal(int number, sighandler_t handler) {
    return install(libc()->signal, number, handler);
}

/* What `signal` is in strict ISO C. */
EXPORTED sighandler_t __sysv_signal(int number, // NOLINT(bugprone-reserved-identifier)
                                    sighandler_t handler) {
    return install(libc()->sysv_signal, number, handler);
}

/* Other threads may be in a copy of the code that is about to be rewritten. */
EXPORTED int mprotect(void *start, size_t size, int protection) {
    if (runtime.options & OPTION_LOOPS && runtime_is_recording()) {
        const uint64_t mask = block_signals();
        syscalls_note_protection((uint64_t)start, size, (uint64_t)protection);
        restore_signals(mask);
    }
    const long result = KERNEL_CALL(SYS_mprotect, start, size, protection);
    if (result < 0) errno = (int)-result;
    return result < 0 ? -1 : 0;
}
