/* Routines under the names that the OpenBLAS in NumPy's wheels has. They compute nothing. */
#include <stdint.h>

static volatile int64_t work;

__attribute__((noinline)) void scipy_dgemm_64_(const char *first, const char *second,
                                               const int64_t *m, const int64_t *n,
                                               const int64_t *k) {
    work += *first + *second + *m * *n * *k;
}

void scipy_cblas_dgemm64_(int layout, int first, int second, int64_t m, int64_t n, int64_t k) {
    scipy_dgemm_64_("N", "N", &m, &n, &k);
    work += layout + first + second;
}
