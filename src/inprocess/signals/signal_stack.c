#include "inprocess/signals/signal_stack.h"

#include "abi/signal_frame.h"
#include "inprocess/libc/libc.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum { HANDLERS_BYTES = 8 << 10 }; /* ours and a small one of the program's, without their frames */

/* Any larger one is left in place: some coroutine libraries get onto their stacks this way. */
static size_t least_shared_bytes = 16 << 10;
static __thread SignalStack *own;

/* A signal's frame holds all registers: 3.5 KiB with AVX-512, and 12 KiB with AMX. */
void signal_stacks_init(void) {
    const int error = errno;
    const size_t needed = HANDLERS_BYTES + 2 * getauxval(KERNEL_AT_MINSIGSTKSZ);
    if (needed > least_shared_bytes) least_shared_bytes = needed;
    errno = error;
}

SignalStack *signal_stack_new(void) {
    SignalStack *made = map_private(sizeof *made);
    if (!made) return NULL;
    KERNEL_CALL(SYS_mprotect, made->guard, sizeof made->guard, PROT_NONE);
    made->own_stack = made->stack;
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
    if (current.ss_size >= least_shared_bytes) return;
    own->programs = current;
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

static bool holds(const stack_t *stack, uint64_t sp) {
    return sp - 1 - (uint64_t)stack->ss_sp < stack->ss_size;
}

ucontext_t *signal_stack_vacate(ucontext_t *context) {
    const ucontext_t *oldest = context;
    while (signal_frame_waiting(oldest)) oldest = signal_frame_waiting(oldest);
    const stack_t *in_use = &oldest->uc_stack;
    const SignalStack *ours =
        (SignalStack *)((uint64_t)in_use->ss_sp - offsetof(SignalStack, stack));
    const uint64_t start = signal_frame_start(context);
    const uint64_t sp = cpu_context_sp(oldest);
    if (in_use->ss_size != sizeof ours->stack || !holds(in_use, start) || holds(in_use, sp) ||
        ours->own_stack != ours->stack)
        return context;
    const stack_t *programs = &ours->programs;
    const bool uses_programs = programs->ss_size != 0;
    const uint64_t top = uses_programs && !holds(programs, sp)
                             ? (uint64_t)programs->ss_sp + programs->ss_size
                             : sp - CPU_RED_ZONE;
    const uint64_t end = (uint64_t)in_use->ss_sp + in_use->ss_size;
    const uint64_t distance = (top - end) & -(uint64_t)SIGNAL_FRAME_ALIGNMENT;
    if (uses_programs && !holds(programs, start + distance)) return context;
    kernel_copy((void *)(start + distance), (const void *)start, end - start);
    ucontext_t *moved = (ucontext_t *)((uint64_t)context + distance);
    signal_frames_mend(moved, distance);
    return moved;
}

EXPORTED int sigaltstack(const stack_t *wanted, stack_t *before) {
    if (!own || runtime.has_stood_back) return libc()->sigaltstack(wanted, before);
    const uint64_t mask = block_signals();
    const int result = libc()->sigaltstack(wanted, before);
    if (result == 0 && before && before->ss_sp == own->stack) {
        const bool is_on_ours = before->ss_flags & SS_ONSTACK && own->programs.ss_size;
        const int in_use = is_on_ours || holds(&own->programs, (uint64_t)&mask) ? SS_ONSTACK : 0;
        *before = own->programs;
        before->ss_flags |= in_use;
    }
    if (result == 0 && wanted) install_if_needed();
    restore_signals(mask);
    return result;
}
