/* Frames that unwind tables miss or misdescribe. Each function takes (callback, count): it counts
   down, calls the callback, and returns. The names describe the tests, and nothing else knows them. */
#define BEGIN(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name
#define WORK 1: decq %rsi; jg 1b; call *%rdi

    .text

/* The shape of a BLAS kernel: the old sp in rbx, and a page-aligned frame. */
BEGIN(page_aligned)
    subq $24, %rsp
    movq %rbx, (%rsp)
    movq %rbp, 8(%rsp)
    movq %rsp, %rbx
    subq $28800, %rsp
    andq $-4096, %rsp
    xorl %ebp, %ebp
    WORK
    movq %rbx, %rsp
    movq (%rsp), %rbx
    movq 8(%rsp), %rbp
    addq $24, %rsp
    ret
END(page_aligned)

/* The old sp is kept only in the moved frame. */
BEGIN(sp_in_slot)
    pushq %rbp
    movq %rsp, %rax
    subq $200, %rsp
    andq $-64, %rsp
    movq %rax, 48(%rsp)
    xorl %eax, %eax
    movq $-1, %rbp
    WORK
    movq 48(%rsp), %rsp
    popq %rbp
    ret
END(sp_in_slot)

/* A table that says nothing ever happens, over a frame that holds a believable return address. */
BEGIN(silent_table)
    .cfi_startproc
    pushq %rbp
    pushq %r12
    leaq 2f(%rip), %rbp
    pushq %rbp
    WORK
2:  popq %rax
    popq %r12
    popq %rbp
    ret
    .cfi_endproc
END(silent_table)

/* A table that forgets one adjustment. */
BEGIN(short_table)
    .cfi_startproc
    pushq %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbx, -16
    subq $32, %rsp
    WORK
    addq $32, %rsp
    popq %rbx
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
END(short_table)

/* A table with the right frame size, that does not mention the caller's frame pointer. */
BEGIN(unsaid_save)
    .cfi_startproc
    pushq %rbp
    .cfi_adjust_cfa_offset 8
    xorl %ebp, %ebp
    WORK
    popq %rbp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
END(unsaid_save)

/* Grows its frame a page at a time, as -fstack-clash-protection does. */
BEGIN(probed)
    leaq -0x5000(%rsp), %r11
3:  subq $0x1000, %rsp
    orq $0, (%rsp)
    cmpq %r11, %rsp
    jne 3b
    pushq %rax
    WORK
    addq $0x5008, %rsp
    ret
END(probed)

/* The work is reached only through a computed jump, and lies after a call that never returns. */
BEGIN(switched)
    pushq %rbx
    subq $16, %rsp
    testq %rdi, %rdi
    jz 4f
    leaq 5f(%rip), %rax
    jmp *%rax
4:  pushq %rax
    pushq %rax
    call abort@PLT
5:  WORK
    jmp 6f
    ud2
6:  addq $16, %rsp
    popq %rbx
    ret
END(switched)

BEGIN(tail_calling)
    incq %rsi
    jmp .Lunnamed
END(tail_calling)

    .p2align 4
.Lunnamed:
    pushq %r15
    pushq %r14
    pushq %r13
    movq %rdi, %r15
    WORK
    popq %r13
    popq %r14
    popq %r15
    ret

/* Hides its return address while it works, so that no unwinder could find its caller. */
BEGIN(opaque)
    notq (%rsp)
    pushq %rax
    WORK
    popq %rax
    notq (%rsp)
    ret
END(opaque)

    .section .note.GNU-stack, "", @progbits
