/* The TrafficKernels of machine/probe.h: rdi data, rsi bytes, rdx passes; and the pointer chase.

   The data is cut into one, two or four streams of rsi bytes. rax walks the first, and rcx, r8 and
   r9 the others, since an indexed address costs some cores an extra operation. */

.macro load width, address, n
    .if \width == 16
    movaps \address, %xmm\n
    .elseif \width == 32
    vmovaps \address, %ymm\n
    .else
    vmovaps \address, %zmm\n
    .endif
.endm

.macro store width, n, address, move=movaps
    .if \width == 16
    \move %xmm\n, \address
    .elseif \width == 32
    v\move %ymm\n, \address
    .else
    v\move %zmm\n, \address
    .endif
.endm

/* Register n becomes register `other` ^ the memory. */
.macro load_xor width, address, other, n
    .if \width == 16
    movaps %xmm\other, %xmm\n
    xorps \address, %xmm\n
    .elseif \width == 32
    vxorps \address, %ymm\other, %ymm\n
    .else
    vpxorq \address, %zmm\other, %zmm\n
    .endif
.endm

/* Each of these handles the vector n of a turn of the loop. Register 15 has every bit set. */

.macro read width, n
    load \width, \n*\width(%rax), \n
.endm

/* Prefetchers keep more lines in flight for several streams than for one. */
.macro read_four width, n
    .irp stream, rax, rcx, r8, r9
    load \width, \n*\width(%\stream), \n
    .endr
.endm

.macro write width, n
    store \width, 15, \n*\width(%rax)
.endm

.macro write_around width, n
    store \width, 15, \n*\width(%rax), movntps
.endm

.macro copy width, n
    load \width, \n*\width(%rax), \n
    store \width, \n, \n*\width(%rcx)
.endm

.macro copy_around width, n
    load \width, \n*\width(%rax), \n
    store \width, \n, \n*\width(%rcx), movntps
.endm

.macro update width, n
    load_xor \width, \n*\width(%rax), 15, \n
    store \width, \n, \n*\width(%rax)
.endm

.macro axpy width, n
    load \width, \n*\width(%rax), 14
    load_xor \width, \n*\width(%rcx), 14, \n
    store \width, \n, \n*\width(%rcx)
.endm

.macro kernel name, body, width, streams
    .globl \name
    .type \name, @function
    .p2align 6
\name:
    .cfi_startproc
    load \width, all_bits(%rip), 15
    shrq $(\streams / 2), %rsi
    leaq (%rdi, %rsi), %r10
1:  movq %rdi, %rax
    movq %r10, %rcx
    leaq (%rcx, %rsi), %r8
    leaq (%r8, %rsi), %r9
    .p2align 5
2:  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    \body \width, \n
    .endr
    addq $(8 * \width), %rax
    .if \streams > 1
    addq $(8 * \width), %rcx
    .endif
    .if \streams > 2
    addq $(8 * \width), %r8
    addq $(8 * \width), %r9
    .endif
    cmpq %r10, %rax
    jb 2b
    subq $1, %rdx
    jnz 1b
    sfence
    .if \width > 16
    vzeroupper
    .endif
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .irp width, 16, 32, 64
    kernel traffic_read_\width, read, \width, 1
    kernel traffic_read_four_\width, read_four, \width, 4
    kernel traffic_write_\width, write, \width, 1
    kernel traffic_write_around_\width, write_around, \width, 1
    kernel traffic_copy_\width, copy, \width, 2
    kernel traffic_copy_around_\width, copy_around, \width, 2
    kernel traffic_update_\width, update, \width, 1
    kernel traffic_axpy_\width, axpy, \width, 2
    .endr

    .globl probe_chase
    .type probe_chase, @function
    .p2align 6
probe_chase:
    .cfi_startproc
    movq %rdi, %rax
1:  .rept 8
    movq (%rax), %rax
    .endr
    subq $8, %rsi
    ja 1b
    ret
    .cfi_endproc
    .size probe_chase, . - probe_chase

    .section .rodata
    .p2align 6
all_bits:
    .fill 64, 1, 0xff

    .section .note.GNU-stack, "", @progbits
