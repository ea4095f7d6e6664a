/* The functions of libc that install a signal handler, or give one back. */
#include "inprocess/signals/stand_ins.h"

#include "inprocess/bursts/bursts.h"
#include "inprocess/libc/libc.h"
#include "inprocess/signals/handlers.h"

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
        wrapped.sa_sigaction = handler_wrapped(wrapped.sa_sigaction, wrapped.sa_flags & SA_ONSTACK);
    }
    const int result = libc()->sigaction(number, wanted ? &wrapped : NULL, before);
    if (result == 0 && before) before->sa_sigaction = handler_unwrapped(before->sa_sigaction);
    bursts_resume();
    return result;
}

sighandler_t install_handler(__typeof__(signal) *real, int number, sighandler_t handler) {
    const sighandler_t before = real(number, as_plain(handler_wrapped(as_full(handler), false)));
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
