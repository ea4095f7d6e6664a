/* The ArithmeticKernels and CostKernels of machine/probe.h: rdi accumulators, rsi operands, rdx
   rounds.

   Registers 0 to 13 are independent chains, enough to fill four pipelines through a multiplication
   and an addition. 14 is the factor and 15 the term. */
#include "machine/shape.h"

#define CHAIN_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13

.macro each_chain instruction:vararg
    .irp n, CHAIN_NUMBERS
    \instruction \n
    .endr
.endm

.macro load_chain move, reg, width, n
    \move \n * \width(%rdi), %\reg\n
.endm

.macro store_chain move, reg, width, n
    \move %\reg\n, \n * \width(%rdi)
.endm

.macro sse_mul_add type, reg, n
    mul\type %xmm14, %xmm\n
    add\type %xmm15, %xmm\n
.endm

.macro avx_mul_add type, reg, n
    vmul\type %\reg\()14, %\reg\n, %\reg\n
    vadd\type %\reg\()15, %\reg\n, %\reg\n
.endm

.macro fma type, reg, n
    vfmadd213\type %\reg\()15, %\reg\()14, %\reg\n
.endm

.macro fma_add type, reg, n
    fma \type, \reg, \n
    vadd\type %\reg\()15, %\reg\n, %\reg\n
.endm

/* These five take every step in chain 0. */
.macro dependent_add type, reg, n
    add\type %xmm15, %xmm0
.endm

.macro dependent_multiply type, reg, n
    mul\type %xmm14, %xmm0
.endm

.macro dependent_fma type, reg, n
    fma \type, \reg, 0
.endm

.macro dependent_divide type, reg, n
    div\type %xmm14, %xmm0
.endm

.macro store_to_load type, reg, n
    mov\type %xmm0, (%rdi)
    mov\type (%rdi), %xmm0
.endm

.macro sse_divide type, reg, n
    div\type %xmm14, %xmm\n
.endm

.macro avx_divide type, reg, n
    vdiv\type %\reg\()14, %\reg\n, %\reg\n
.endm

/* Two integer instructions for each addition, so that no one kind of unit holds the rest up. */
.macro mixed type, reg, n
    add\type %xmm15, %xmm\n
    leaq (%rdi,%rsi), %r8
    leaq (%rdi,%rsi), %r9
.endm

.macro load type, reg, n
    mov\type \n * 8(%rsi), %xmm\n
.endm

.macro kernel name, step, type, move, reg, width
    .globl \name
    .type \name, @function
    .p2align 6
\name:
    .cfi_startproc
    \move (%rsi), %\reg\()14
    \move TERM_OFFSET(%rsi), %\reg\()15
    each_chain load_chain \move, \reg, \width,
    .p2align 6
1:  .rept STEPS_PER_ROUND
    each_chain \step \type, \reg,
    .endr
    subq $1, %rdx
    jnz 1b
    each_chain store_chain \move, \reg, \width,
    .if \width > 16
    vzeroupper
    .endif
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    kernel peak_scalar_single, sse_mul_add, ss, movss, xmm, 4
    kernel peak_scalar_double, sse_mul_add, sd, movsd, xmm, 8
    kernel peak_sse2_single, sse_mul_add, ps, movups, xmm, 16
    kernel peak_sse2_double, sse_mul_add, pd, movupd, xmm, 16
    kernel peak_avx_single, avx_mul_add, ps, vmovups, ymm, 32
    kernel peak_avx_double, avx_mul_add, pd, vmovupd, ymm, 32
    kernel peak_avx2_single, fma, ps, vmovups, ymm, 32
    kernel peak_avx2_double, fma, pd, vmovupd, ymm, 32
    kernel peak_avx2_adds_single, fma_add, ps, vmovups, ymm, 32
    kernel peak_avx2_adds_double, fma_add, pd, vmovupd, ymm, 32
    kernel peak_avx512_single, fma, ps, vmovups, zmm, 64
    kernel peak_avx512_double, fma, pd, vmovupd, zmm, 64
    kernel peak_avx512_adds_single, fma_add, ps, vmovups, zmm, 64
    kernel peak_avx512_adds_double, fma_add, pd, vmovupd, zmm, 64

    kernel cost_dependent_add, dependent_add, sd, movsd, xmm, 8
    kernel cost_dependent_multiply, dependent_multiply, sd, movsd, xmm, 8
    kernel cost_dependent_fma, dependent_fma, sd, vmovsd, xmm, 8
    kernel cost_dependent_divide, dependent_divide, sd, movsd, xmm, 8
    kernel cost_store_to_load, store_to_load, sd, movsd, xmm, 8
    kernel cost_scalar_single, sse_divide, ss, movss, xmm, 4
    kernel cost_scalar_double, sse_divide, sd, movsd, xmm, 8
    kernel cost_sse2_single, sse_divide, ps, movups, xmm, 16
    kernel cost_sse2_double, sse_divide, pd, movupd, xmm, 16
    kernel cost_avx_single, avx_divide, ps, vmovups, ymm, 32
    kernel cost_avx_double, avx_divide, pd, vmovupd, ymm, 32
    kernel cost_avx512_single, avx_divide, ps, vmovups, zmm, 64
    kernel cost_avx512_double, avx_divide, pd, vmovupd, zmm, 64
    kernel cost_instruction, mixed, sd, movsd, xmm, 8
    kernel cost_load, load, sd, movsd, xmm, 8

    .section .note.GNU-stack, "", @progbits
