/* The two-stream instability, by particle-in-cell in one dimension, with its loops named. Rank 0
   has half as many particles again as the others, so they wait for it.
   mpicc -O2 -g particles.c -o particles $(pkg-config --cflags --libs flopwatch fftw3) -lblas -lm
   flopwatch run -- mpirun -n 2 ./particles [STEPS] */
#include <cblas.h>
#include <complex.h>
#include <fftw3.h>
#include <flopwatch.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 16384, SHARE = 600000, SNAPSHOTS = 512, STEPS_PER_ANALYSIS = 25 };

static const double time_step = 0.1;
static const double beam_speed = 400; /* cells in a plasma period over 2 pi */

static double position[SHARE * 3 / 2], velocity[SHARE * 3 / 2];
static double charge[CELLS], field[CELLS];
static double history[SNAPSHOTS][CELLS / 8];
static fftw_complex modes[CELLS / 2 + 1];

static void deposit(int count, double weight) {
    FW_BEGIN(loop, "particles", "deposit");
    for (int i = 0; i < CELLS; i++) charge[i] = 0;
    for (int i = 0; i < count; i++) {
        const int cell = (int)position[i];
        const double right = weight * (position[i] - cell);
        charge[cell] += weight - right;
        charge[(cell + 1) % CELLS] += right;
    }
    FW_END_ITEMS(loop, count, 5, sizeof *position);
}

static void solve_field(fftw_plan forward, fftw_plan backward) {
    FW_BEGIN(solve, "field", "solve");
    fftw_execute(forward);
    modes[0] = 0;
    for (int k = 1; k <= CELLS / 2; k++) modes[k] *= -I * exp(-1e-3 * k * k) / (2 * M_PI * k);
    fftw_execute(backward);
    FW_END(solve, 0, 0);
}

static void push(int count) {
    FW_BEGIN(loop, "particles", "push");
    for (int i = 0; i < count; i++) {
        const int cell = (int)position[i];
        const double right = position[i] - cell;
        velocity[i] +=
            time_step * (field[cell] + right * (field[(cell + 1) % CELLS] - field[cell]));
        position[i] += time_step * velocity[i];
        if (position[i] < 0) position[i] += CELLS;
        if (position[i] >= CELLS) position[i] -= CELLS;
    }
    FW_END_ITEMS(loop, count, 8, 2 * (sizeof *position + sizeof *velocity));
}

/* How alike the field is at each pair of times, over ever longer windows. */
static double analyse(int snapshots) {
    static double likeness[SNAPSHOTS][SNAPSHOTS];
    FW_BEGIN(analysis, "field", "analyse");
    for (int rows = SNAPSHOTS / 32; rows <= SNAPSHOTS; rows *= 2)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, rows, CELLS / 8, 8.0 / CELLS,
                    *history, CELLS / 8, *history, CELLS / 8, 0, *likeness, SNAPSHOTS);
    FW_END(analysis, 0, 0);
    return likeness[snapshots - 1][snapshots - 1];
}

int main(int argc, char **argv) {
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 150;
    const int count = rank == 0 ? SHARE * 3 / 2 : SHARE;
    srand48(rank);
    for (int i = 0; i < count; i++) {
        position[i] = CELLS * drand48();
        velocity[i] = i % 2 ? beam_speed : -beam_speed;
    }
    fftw_plan forward = fftw_plan_dft_r2c_1d(CELLS, charge, modes, FFTW_ESTIMATE);
    fftw_plan backward = fftw_plan_dft_c2r_1d(CELLS, modes, field, FFTW_ESTIMATE);

    double energy = 0;
    for (int step = 1; step <= steps; step++) {
        FW_BEGIN(whole, "main", "step");
        deposit(count, CELLS / (SHARE * (ranks + 0.5)));
        FW_BEGIN(sum, "field", "sum charge");
        MPI_Allreduce(MPI_IN_PLACE, charge, CELLS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        FW_END(sum, 0, 0);
        solve_field(forward, backward);
        push(count);
        for (long i = 0; i < CELLS / 8; i++) history[(step - 1) % SNAPSHOTS][i] = field[8 * i];
        if (step % STEPS_PER_ANALYSIS == 0) energy = analyse((step - 1) % SNAPSHOTS + 1);
        FW_END(whole, 0, 0);
    }
    if (rank == 0) printf("Mean square field after %ld steps: %.4g\n", steps, energy);
    fftw_destroy_plan(forward);
    fftw_destroy_plan(backward);
    MPI_Finalize();
    return 0;
}
