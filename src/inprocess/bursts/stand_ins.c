/* The functions of libc through which a program could notice the copies, or outdate them. */
#include "inprocess/bursts/stand_ins.h"

#include "inprocess/bursts/bursts.h"
#include "inprocess/bursts/handlers.h"
#include "inprocess/bursts/rewriting.h"
#include "inprocess/bursts/space.h"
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

sighandler_t install_handler(__typeof__(signal) *real, int number, sighandler_t handler) {
    const sighandler_t before = real(number, as_plain(handler_wrapped(as_full(handler))));
    bursts_resume();
    return as_plain(handler_unwrapped(as_full(before)));
}

EXPORTED sighandler_t signal(int number, sighandler_t handler) {
    return install_handler(libc()->signal, number, handler);
}

/* What `signal` is in strict ISO C. */
EXPORTED sighandler_t __sysv_signal(int number, // NOLINT(bugprone-reserved-identifier)
                                    sighandler_t handler) {
    return install_handler(libc()->sysv_signal, number, handler);
}

/* The change is noted once it has been made, so that no copy is made in between. */
static long protect(uint64_t start, uint64_t size, uint64_t protection) {
    const uint64_t mask = block_signals();
    space_begin_change();
    const long result = KERNEL_CALL(SYS_mprotect, start, size, protection);
    rewriting_note_protection(start, size, protection);
    space_end_change();
    restore_signals(mask);
    return result;
}

EXPORTED int mprotect(void *start, size_t size, int protection) {
    const long result = runtime.options & OPTION_LOOPS && runtime_is_recording()
                            ? protect((uint64_t)start, size, (uint64_t)protection)
                            : KERNEL_CALL(SYS_mprotect, start, size, protection);
    if (result < 0) errno = (int)-result;
    return result < 0 ? -1 : 0;
}
