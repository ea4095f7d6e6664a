/* What the kernel calls in place of the program's signal handlers; see abi/copy_thread.h. A wrapper
   leaves no frame of its own, so a backtrace from the handler is what it would have been. */
    .text
    .balign 16
    .globl handler_wrappers, handler_wrappers_return
    .hidden handler_wrappers, handler_wrappers_return
    .type handler_wrappers, @function
handler_wrappers:
    .cfi_startproc
    .set number, 0
    .rept 256
    movl $number, %r11d
    jmp 1f
    .balign 16
    .set number, number + 1
    .endr

    /* The kernel puts the context right above the return address. A program that has got hold of a
       wrapper may call it like any function, with no context at all. cpu_context_beneath knows this
       frame. */
1:  leaq 8(%rsp), %r10
    cmpq %r10, %rdx
    jne 2f
    .irp register, rax, rdi, rsi, rdx, r11
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .endr
    movq %rdx, %rdi
    call handler_prepare
handler_wrappers_return:
    movq %rax, %r10
    .irp register, r11, rdx, rsi, rdi, rax
    popq %\register
    .cfi_adjust_cfa_offset -8
    .endr
    /* The signal frame may have moved. */
    subq %rdx, %r10
    addq %r10, %rsp
    addq %r10, %rdx
    addq %r10, %rsi
2:  leaq wrapped_handlers(%rip), %r10
    jmp *(%r10, %r11, 8)
    .cfi_endproc
    .size handler_wrappers, . - handler_wrappers

    .section .note.GNU-stack, "", @progbits
