#include "inprocess/signals/handlers.h"

#include "inprocess/bursts/bursts.h"
#include "inprocess/bursts/space.h"
#include "inprocess/sampler/thread_pointer.h"
#include "inprocess/signals/signal_stack.h"

SignalHandler *_Atomic wrapped_handlers[WRAPPER_COUNT];

SignalHandler *handler_unwrapped(SignalHandler *handler) {
    const uint64_t address = (uint64_t)handler;
    return is_wrapper(address)
               ? wrapped_handlers[(address - (uint64_t)handler_wrappers) / WRAPPER_BYTES]
               : handler;
}

/* A wrapper stands for one handler for good, so one that the program gets hold of still works. */
SignalHandler *handler_wrapped(SignalHandler *handler, bool wants_signal_stack) {
    const uint64_t address = (uint64_t)handler;
    const bool needs_wrapper = copy_space.header || (wants_signal_stack && runtime.channel);
    if (!needs_wrapper || (int64_t)address < CPU_PAGE || is_wrapper(address)) return handler;
    for (unsigned i = 0; i < WRAPPER_COUNT; i++) {
        SignalHandler *known = NULL;
        if (atomic_compare_exchange_strong(&wrapped_handlers[i], &known, handler) ||
            known == handler)
            return (SignalHandler *)handler_wrappers[i];
    }
    space_refuse(COPIES_NO_ROOM);
    return handler;
}

static bool is_same(const KernelAction *a, const KernelAction *b) {
    return a->handler == b->handler && a->flags == b->flags && a->mask == b->mask;
}

void handlers_wrap_all(void) {
    for (int number = 1; number <= 8 * KERNEL_SIGSET_SIZE; number++) {
        KernelAction found = {0};
        if (number == SAMPLE_SIGNAL ||
            KERNEL_CALL(SYS_rt_sigaction, number, NULL, &found, KERNEL_SIGSET_SIZE) < 0)
            continue;
        KernelAction wrapped = found;
        wrapped.handler = handler_wrapped(found.handler, false);
        if (wrapped.handler == found.handler) continue;
        KernelAction replaced = found;
        KERNEL_CALL(SYS_rt_sigaction, number, &wrapped, &replaced, KERNEL_SIGSET_SIZE);
        if (is_same(&replaced, &found)) continue;
        /* Another thread has just installed this one. */
        replaced.handler = handler_wrapped(replaced.handler, false);
        KERNEL_CALL(SYS_rt_sigaction, number, &replaced, NULL, KERNEL_SIGSET_SIZE);
    }
}

ucontext_t *handler_prepare(ucontext_t *context) {
    if (!runtime.has_stood_back && has_own_thread_pointer()) bursts_before_handler(context);
    context = signal_stack_vacate(context);
    /* Two signals came at once, and the other's handler is yet to start. */
    cpu_context_set_pc(context,
                       (uint64_t)handler_unwrapped((SignalHandler *)cpu_context_pc(context)));
    return context;
}
