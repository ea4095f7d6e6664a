/* The last rank works six times as long as the others, which wait for it: in barriers or,
   with an argument, in MPI_Finalize. */
#include "truth.h"

#include <flopwatch.h>
#include <mpi.h>

static KEEP void compute(double seconds) {
    spin(seconds);
}

int main(int argc, char **argv) {
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double computing = 0;
    for (int step = 0; step < 4; step++) {
        const double start = now();
        FW_BEGIN(loop, "main", "compute");
        compute(rank == size - 1 ? 0.24 : 0.04);
        FW_END(loop, 1000 * (uint64_t)(rank + 1), 0);
        computing += now() - start;
        FW_BEGIN(wait, "main", "wait");
        if (argc == 1) MPI_Barrier(MPI_COMM_WORLD);
        FW_END(wait, 0, 0);
    }
    char name[16];
    (void)snprintf(name, sizeof name, "rank%d", rank);
    truth(name, computing);
    MPI_Finalize();
    return 0;
}
