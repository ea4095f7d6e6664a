#include "inprocess/sampler/signal_stack.h"

#include "inprocess/libc/libc.h"

#include <sys/mman.h>

/* Any larger one is left in place: some coroutine libraries get onto their stacks this way. */
enum { LEAST_SHARED_BYTES = 16 << 10 };

static __thread SignalStack *own;
static __thread stack_t programs; /* while ours is in its place */

SignalStack *signal_stack_new(void) {
    SignalStack *made = map_private(sizeof *made);
    if (made) KERNEL_CALL(SYS_mprotect, made->guard, sizeof made->guard, PROT_NONE);
    return made;
}

void signal_stack_free(SignalStack *unused) {
    unmap(unused, sizeof *unused);
}

static stack_t installed(void) {
    stack_t current = {0};
    KERNEL_CALL(SYS_sigaltstack, NULL, &current);
    return current;
}

static void install_if_needed(void) {
    const stack_t current = installed();
    if (current.ss_size >= LEAST_SHARED_BYTES) return;
    programs = current;
    const stack_t ours = {own->stack, current.ss_flags & ~SS_DISABLE, sizeof own->stack};
    KERNEL_CALL(SYS_sigaltstack, &ours, NULL);
}

void signal_stack_enter(SignalStack *made) {
    if (!own) own = made ? made : signal_stack_new();
    if (own) install_if_needed();
}

void signal_stack_leave(void) {
    if (own && (installed().ss_sp != own->stack ||
                KERNEL_CALL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0))
        signal_stack_free(own);
    own = NULL;
}

EXPORTED int sigaltstack(const stack_t *wanted, stack_t *before) {
    if (!own) return libc()->sigaltstack(wanted, before);
    const uint64_t mask = block_signals();
    const int result = libc()->sigaltstack(wanted, before);
    if (result == 0 && before && before->ss_sp == own->stack) {
        const int in_use = programs.ss_size ? before->ss_flags & SS_ONSTACK : 0;
        *before = programs;
        before->ss_flags |= in_use;
    }
    if (result == 0 && wanted) install_if_needed();
    restore_signals(mask);
    return result;
}
