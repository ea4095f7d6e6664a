/* Transposes a matrix in square blocks. A small block uses only part of each cache line that it
   fetches, and a large one loses its lines before it has used them. Find the best with:

       flopwatch tune --param block=1:1024:x2 --region transpose -- ./transpose {block} */
#include <flopwatch.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { N = 2048, REPEATS = 2 };

static double from[N][N], to[N][N];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void transpose(long block) {
    for (long top = 0; top < N; top += block)
        for (long left = 0; left < N; left += block)
            for (long i = top; i < top + block && i < N; i++)
                for (long j = left; j < left + block && j < N; j++) to[i][j] = from[j][i];
}

int main(int argc, char **argv) {
    const long block = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (block < 1 || block > N) {
        fprintf(stderr, "usage: transpose BLOCK, from 1 to %d\n", N);
        return 2;
    }
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) to[i][j] = from[i][j] = i * N + j;

    const double start = now();
    for (int i = 0; i < REPEATS; i++) {
        FW_BEGIN(region, "matrix", "transpose");
        transpose(block);
        FW_END(region, 0, sizeof from + sizeof to);
    }
    printf("seconds %.6f\n", now() - start);

    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (to[i][j] != j * N + i) return 1;
    return 0;
}
