#include <sys/syscall.h>

    .text

/* Unwinders know a signal frame by these exact bytes, and look up the byte before them. */
    nop
    .globl kernel_return_from_signal
    .hidden kernel_return_from_signal
    .type kernel_return_from_signal, @function
kernel_return_from_signal:
    movq $SYS_rt_sigreturn, %rax
    syscall
    .size kernel_return_from_signal, . - kernel_return_from_signal

    .globl kernel_start_task
    .hidden kernel_start_task
    .type kernel_start_task, @function
kernel_start_task:
    movq %rdx, %r9
    movl $SYS_clone, %eax
    syscall
    testq %rax, %rax
    jz 1f
    ret
1:  call *%r9
    xorl %edi, %edi
    movl $SYS_exit, %eax
    syscall
    hlt
    .size kernel_start_task, . - kernel_start_task

    .section .note.GNU-stack, "", @progbits
