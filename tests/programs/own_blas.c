/* A program with routines of its own: 64-bit integers under the usual names, a complex result by
   pointer, awkward first instructions, and a function that only shares a routine's name. */
#include "truth.h"

#include <stdint.h>

#define ROUTINE __attribute__((noinline))

ROUTINE int64_t idamax_(const int64_t *n, const double *x, const int64_t *step) {
    return *n < 1 ? 0 : 1 + (*n > 1 && x[*step] > x[0]);
}

ROUTINE void xerbla_(void) {
    abort();
}

ROUTINE long drot_(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    return a + b + c + d + e + f + g + h + i + j;
}

ROUTINE void dscal_(const int64_t *n, const double *alpha, double *x) {
    if (*n > 0) *x *= *alpha;
}

ROUTINE void zdotu_(double *result, const int64_t *n) {
    result[0] = result[1] = *n > 0 ? (double)*n : 0;
}

/* The compiler sees which registers this leaves alone, and keeps the caller's values in them. */
static ROUTINE long dgemm_(long not_a_pointer) {
    return 3 * not_a_pointer + 1000;
}

long dcopy_(const int64_t *n), dswap_(const int64_t *n), dasum_(const int64_t *n);
__asm__(".pushsection .text\n"
        ".type dcopy_, @function\n"
        "dcopy_: test %rdi, %rdi; jnz 1f; ud2; nop; 1: mov $11, %eax; ret\n"
        ".size dcopy_, . - dcopy_\n"
        ".type dswap_, @function\n"
        "dswap_: mov 2f(%rip), %rax; ret\n"
        ".size dswap_, . - dswap_\n"
        ".type dasum_, @function\n"
        "dasum_: push %rbx; call dswap_; pop %rbx; inc %rax; ret\n"
        ".size dasum_, . - dasum_\n"
        ".p2align 3; 2: .quad 22\n"
        ".popsection");

int main(int argc, char **argv) {
    const int64_t many = 5000000000;
    const int64_t few = 7;
    double x[2] = {1, 2};
    dscal_(&many, &x[1], x);
    zdotu_(x, &few);
    truth("values", x[0] + (double)idamax_(&few, x, &(int64_t){1}));
    truth("moved", (double)(dcopy_(&few) + 100 * dasum_(&few)));
    truth("many", (double)drot_(argc, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    long sums[6] = {1, 2, 3, 4, 5, 6};
    double real = argc;
    for (long i = argc; i < 1000; i++) {
        const long got = dgemm_(i);
        for (int j = 0; j < 6; j++) sums[j] = (sums[j] * (j + 2) + got) & 0xffffff;
        real = real / 3 + (double)got;
    }
    truth("kept", real + (double)(sums[0] ^ sums[1] ^ sums[2] ^ sums[3] ^ sums[4] ^ sums[5]));
    return 0;
}
