/* usage: tunable VALUE

   Declares the times of its regions, so that a tuning is exact: solver:step is fastest at 6, and
   io:load at 1. Rank 1 takes as much longer as the value is above 4. */
#include <flopwatch.h>

#include <stdlib.h>

static void spend(const char *group, const char *name, long milliseconds) {
    const int64_t end_ns = fw_now();
    fw_add_region(1, 0, group, name, end_ns - milliseconds * 1000000, end_ns, 0, 0);
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    const long value = strtol(argv[1], NULL, 10);
    const char *rank = getenv("PMI_RANK");
    spend("io", "load", 10 * value);
    for (int step = 0; step < 2; step++) spend("solver", "step", 10 + labs(value - 6));
    if (rank && *rank == '1' && value > 4) spend("solver", "step", 10 * (value - 4));
    return 0;
}
