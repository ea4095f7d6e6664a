/* Moving the frames that the kernel builds for signal handlers. From its lowest address, one has a
   return address, the context, the siginfo and the vector registers. Async-signal-safe. */
#pragma once

#include "abi/copy_thread.h"

enum { SIGNAL_FRAME_ALIGNMENT = 64 }; /* for xrstor */

static inline uint64_t signal_frame_start(const ucontext_t *context) {
    return (uint64_t)context - sizeof(uint64_t);
}

static inline uint64_t cpu_context_sp(const ucontext_t *context) {
    return (uint64_t)context->uc_mcontext.gregs[REG_RSP];
}

/* If `context` interrupted a wrapper at its first instruction, the context that it was given. */
static inline ucontext_t *signal_frame_waiting(const ucontext_t *context) {
    ucontext_t *given = (ucontext_t *)context->uc_mcontext.gregs[REG_RDX];
    return is_wrapper(cpu_context_pc(context)) &&
                   signal_frame_start(given) == cpu_context_sp(context)
               ? given
               : NULL;
}

/* Mends the pointers in frames that have been copied `distance` bytes upwards. */
static inline void signal_frames_mend(ucontext_t *moved, uint64_t distance) {
    for (; moved; moved = signal_frame_waiting(moved)) {
        greg_t *registers = moved->uc_mcontext.gregs;
        moved->uc_mcontext.fpregs = (fpregset_t)((uint64_t)moved->uc_mcontext.fpregs + distance);
        if (!signal_frame_waiting(moved)) return;
        registers[REG_RSP] += (greg_t)distance;
        registers[REG_RSI] += (greg_t)distance;
        registers[REG_RDX] += (greg_t)distance;
    }
}
