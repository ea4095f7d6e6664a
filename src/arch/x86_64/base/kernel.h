/* Direct system calls for the runtime. They leave errno alone, and no sanitizer or other preloaded
   library can intercept them. Everything here is async-signal-safe. */
#pragma once

#include <asm/prctl.h>
#include <linux/audit.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Later than the headers of Linux 4.18. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#define SYS_io_uring_enter 426
#endif
enum { KERNEL_AT_MINSIGSTKSZ = 51 };

/* Returns the result, or a negated errno. */
static inline long kernel_call6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                               \
    kernel_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define KERNEL_CALL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* memcpy that a sanitizer in the program cannot check: stacks hold its poisoned padding. */
static inline void kernel_copy(void *to, const void *from, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* The base of the calling thread's thread-local storage, found without reading through it. */
static inline uint64_t kernel_thread_pointer(void) {
    uint64_t base = 0;
    KERNEL_CALL(SYS_arch_prctl, ARCH_GET_FS, &base);
    return base;
}

#define KERNEL_AUDIT_ARCH AUDIT_ARCH_X86_64 /* as a seccomp filter sees it */

typedef void SignalHandler(int number, siginfo_t *info, void *context);

/* The kernel's struct sigaction, which differs from libc's. */
typedef struct {
    SignalHandler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} KernelAction;

enum { KERNEL_SA_RESTORER = 0x04000000, KERNEL_SIGSET_SIZE = 8 };

/* Where our handler returns to. */
void kernel_return_from_signal(void);

/* Runs `body` on `stack_top` in a task made by clone(flags). Returns its id or a negated errno. */
long kernel_start_task(unsigned long flags, void *stack_top, void (*body)(void));
