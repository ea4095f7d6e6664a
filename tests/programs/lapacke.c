/* LAPACKE's two levels, the second with a query whose scalars travel in vector registers. */
#include "truth.h"

#include <lapacke.h>

int main(void) {
    double a[6] = {1, 2, 3, 4, 5, 7};
    double scratch[8];
    int whole[8];
    LAPACKE_dgeqrf(LAPACK_ROW_MAJOR, 3, 2, a, 2, scratch);
    LAPACKE_dsyevr_work(LAPACK_COL_MAJOR, 'N', 'A', 'U', 2, a, 2, 0, 0, 0, 0, 0, whole, scratch,
                        scratch, 2, whole, scratch, -1, whole, -1);
    truth("corner", a[0]);
    return 0;
}
