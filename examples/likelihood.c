/* The log-likelihood of a million coin flips. Which part of the last line of the loop is slow?
   cc -O2 -g likelihood.c -o likelihood -lm && flopwatch run -- ./likelihood */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRIALS = 1000000, PASSES = 300 };

typedef struct {
    double evidence, caution;
    int decision;
} Trial;

static Trial trials[TRIALS];

__attribute__((noinline)) static double log_likelihood(double bias) {
    double ll = 0;
    for (int i = 0; i < TRIALS; i++) {
        const double odds = bias * trials[i].evidence;
        const double q = odds / (odds + trials[i].caution);
        const int dec = trials[i].decision;
        ll += dec ? log(q) : log(1 - q);
    }
    return ll;
}

int main(void) {
    for (int i = 0; i < TRIALS; i++) trials[i] = (Trial){1 + drand48(), 1, drand48() < 0.5};
    double best = -INFINITY;
    for (int pass = 1; pass <= PASSES; pass++) best = fmax(best, log_likelihood(0.01 * pass));
    printf("%g\n", best);
    return 0;
}
