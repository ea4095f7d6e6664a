/* Heat spreads over a plate. Nothing here is marked or counted, and no library is called.
   cc -O3 -g heat.c -o heat && flopwatch run -- ./heat [STEPS] */
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 3000, STEPS_PER_CHECK = 2 };

static double plates[2][SIDE][SIDE];

__attribute__((noinline)) static void diffuse(double (*restrict to)[SIDE],
                                              double (*restrict from)[SIDE]) {
    for (int i = 1; i < SIDE - 1; i++)
        for (int j = 1; j < SIDE - 1; j++)
            to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

/* Each term needs the one before, so no processor can overlap them. */
__attribute__((noinline)) static double fading_mean(double (*plate)[SIDE]) {
    double mean = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) mean = 0.999 * mean + 0.001 * plate[i][j];
    return mean;
}

int main(int argc, char **argv) {
    const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 160;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) plates[0][i][j] = plates[1][i][j] = i < SIDE / 2 ? 80 : 20;
    double mean = 0;
    for (long step = 0; step < steps; step++) {
        diffuse(plates[(step + 1) % 2], plates[step % 2]);
        if (step % STEPS_PER_CHECK == 0) mean = fading_mean(plates[step % 2]);
    }
    printf("The cold edge is at %.1f degrees.\n", mean);
    return 0;
}
