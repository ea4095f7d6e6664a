/* How a counting copy finds its thread's counters: through the base of gs, which Linux leaves to
   programs and which nothing but emulators uses. Everything here is async-signal-safe. */
#pragma once

#include "abi/rule.h"
#include "base/kernel.h"

#include <asm/prctl.h>

enum {
    /* A computed jump or a return goes through the entry for its target's low bits. */
    COPY_TABLE_ENTRIES = 1 << 16,
    COPY_TABLE_BYTES = 8 * COPY_TABLE_ENTRIES, /* and it is aligned to that */
    CPU_COPY_TARGET = RAX,                     /* see POINT_IN_TRANSIT */
    CPU_SYSCALL_NUMBER = RAX,
    CPU_SYSCALL_RETURN = RCX, /* see POINT_AFTER_SYSCALL */
};

typedef struct {
    uint64_t
        saved[CPU_REGISTERS]; /* the program's values of registers that the copy has borrowed */
    uint64_t target;          /* see POINT_STOPPING */
    uint64_t has_stopped;     /* the signal was not taken, so it has left the copy by itself */

    /* To stop, a copy sends its own thread this signal. */
    uint64_t pid, tid, signal;
    const siginfo_t *info;

    uint8_t is_checked_syscall[256]; /* by the low byte of the number */
    uint8_t bit_counts[4][256];      /* of a byte's lowest 1, 2, 4 and 8 bits */
    _Alignas(64) uint64_t counters[];
} CopyThread;

static inline void copy_thread_init(CopyThread *thread) {
    for (unsigned width = 0; width < 4; width++)
        for (unsigned byte = 0; byte < 256; byte++) {
            uint8_t count = 0;
            for (unsigned bit = 0; bit < 1U << width; bit++)
                count = (uint8_t)(count + (byte >> bit & 1));
            thread->bit_counts[width][byte] = count;
        }
}

static inline CopyThread *cpu_copy_thread(void) {
    CopyThread *thread = NULL;
    KERNEL_CALL(SYS_arch_prctl, ARCH_GET_GS, &thread);
    return thread;
}

static inline bool cpu_set_copy_thread(CopyThread *thread) {
    return KERNEL_CALL(SYS_arch_prctl, ARCH_SET_GS, thread) == 0;
}

/* Without one, rdssp does nothing. */
static inline bool cpu_has_shadow_stack(void) {
    uint64_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
    return pointer != 0;
}

/* A copy cannot run while the program single-steps itself, or has alignment checked. */
static inline bool cpu_context_allows_copy(const ucontext_t *context) {
    enum { TRAP_FLAG = 1 << 8, ALIGNMENT_FLAG = 1 << 18, CODE_64_BITS = 0x33 };
    return !(context->uc_mcontext.gregs[REG_EFL] & (TRAP_FLAG | ALIGNMENT_FLAG)) &&
           (context->uc_mcontext.gregs[REG_CSGSFS] & 0xffff) == CODE_64_BITS;
}

/* Harmless, but never copied: a thread that was in a copy is in the original code after this. */
static inline void cpu_leave_copy(void) {
    __asm__ volatile("gs nop" : : : "memory");
}

static inline uint64_t cpu_syscall_argument(const Frame *frame, unsigned index) {
    static const uint8_t registers[] = {RDI, RSI, RDX, R10, R8, R9};
    return frame->registers[registers[index]];
}

/* The system call that kernel_thread_pointer makes. */
static inline bool cpu_syscall_reads_thread_pointer(const Frame *frame) {
    return frame->registers[CPU_SYSCALL_NUMBER] == SYS_arch_prctl &&
           cpu_syscall_argument(frame, 0) == ARCH_GET_FS;
}

static inline uint64_t cpu_context_pc(const ucontext_t *context) {
    return (uint64_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline Frame cpu_context_frame(const ucontext_t *context) {
    Frame frame = {cpu_context_pc(context) | SITE_INTERRUPTED, (1U << CPU_REGISTERS) - 1, {0}};
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        frame.registers[i] =
            *(const uint64_t *)((const char *)context + cpu_context_register_offset(i));
    return frame;
}

/* A bad pointer that the program jumps through may have any bits, so the pc is given apart. */
static inline void cpu_context_set(ucontext_t *context, uint64_t pc, const Frame *frame) {
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        *(uint64_t *)((char *)context + cpu_context_register_offset(i)) = frame->registers[i];
}

/* handlers.S. Wrapper N calls handler_prepare, and then jumps to wrapped_handlers[N]. */
enum { WRAPPER_COUNT = 256, WRAPPER_BYTES = 16 };
extern const char handler_wrappers[WRAPPER_COUNT][WRAPPER_BYTES];
extern SignalHandler *_Atomic wrapped_handlers[WRAPPER_COUNT];

extern const char handler_wrappers_return[];

static inline bool is_wrapper(uint64_t address) {
    const uint64_t offset = address - (uint64_t)handler_wrappers;
    return offset < sizeof handler_wrappers && offset % WRAPPER_BYTES == 0;
}

/* The context that a wrapper was given, if `context` interrupted it or the start of the function
   that it calls. Otherwise NULL. */
static inline ucontext_t *cpu_context_beneath(const ucontext_t *context) {
    enum { PUSHED_WORDS = 5, CONTEXT_WORD = 2, MOST_FRAME_WORDS = 48 };
    const uint64_t pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    const uint64_t *sp = (const uint64_t *)context->uc_mcontext.gregs[REG_RSP];
    const uint64_t given = (uint64_t)context->uc_mcontext.gregs[REG_RDX];
    if (pc >= (uint64_t)handler_wrappers && pc < (uint64_t)handler_wrappers_return)
        return given - (uint64_t)(sp + 1) <= PUSHED_WORDS * sizeof *sp ? (ucontext_t *)given : NULL;
    for (const uint64_t *word = sp; word < sp + MOST_FRAME_WORDS; word++)
        if (*word == (uint64_t)handler_wrappers_return &&
            word[CONTEXT_WORD] == (uint64_t)(word + PUSHED_WORDS + 2))
            return (ucontext_t *)word[CONTEXT_WORD];
    return NULL;
}

/* The kernel's context ends with one word of signal mask, and this follows it. */
static inline siginfo_t *cpu_context_info(ucontext_t *context) {
    return (siginfo_t *)((char *)&context->uc_sigmask + KERNEL_SIGSET_SIZE);
}

static inline void cpu_context_set_pc(ucontext_t *context, uint64_t pc) {
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}
