/* A restartable sequence that only the kernel can end. In a copy it would run for ever. */
#include <signal.h>
#include <stddef.h>
#include <sys/rseq.h>
#include <sys/time.h>

long until_restarted(long count);

static void ignore(int number) {}

long until_restarted(long count) {
    long restarts = 0;
    if (signal(SIGALRM, ignore) == SIG_ERR) return 0;
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    for (; __rseq_size && restarts < count; restarts++)
        __asm__ volatile(".pushsection __rseq_cs, \"aw\"; .balign 32\n"
                         "0: .long 0, 0; .quad 1f, 2f - 1f, 3f; .popsection\n"
                         "   pxor %%xmm0, %%xmm0; leaq 0b(%%rip), %%rax; movq %%rax, %%fs:(%0)\n"
                         "1: addsd %%xmm0, %%xmm0; jmp 1b\n"
                         "2: .byte 0x0f, 0xb9, 0x3d; .long %c1\n" /* ud1, with the signature */
                         "3: addsd %%xmm0, %%xmm0"
                         :
                         : "r"(__rseq_offset + (ptrdiff_t)offsetof(struct rseq, rseq_cs)),
                           "i"(RSEQ_SIG)
                         : "rax", "xmm0", "memory");
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return restarts;
}
