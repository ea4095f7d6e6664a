/* An extension that calls BLAS from an OpenMP loop, as one with Cython's prange does. */
#include <cblas.h>

void parallel_products(int count);

void parallel_products(int count) {
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < count; i++) {
        const double a[4] = {1, 2, 3, i};
        double c[4] = {0};
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2);
    }
}
