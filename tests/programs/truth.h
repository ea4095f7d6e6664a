/* Test programs time themselves, and print "NAME VALUE" lines that a profile must match. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define INLINE inline __attribute__((always_inline))

static INLINE double read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static INLINE double now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

static INLINE void spin_until(double deadline) {
    while (now() < deadline) continue;
}

/* In CPU time, so that a busy machine does not thin out the samples. */
static INLINE void spin(double seconds) {
    const double goal = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < goal) spin_until(now() + 1e-3);
}

/* Returns the nanoseconds of CPU time that it really took. */
static INLINE long measured_spin(double seconds) {
    const double start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    spin(seconds);
    return (long)(1e9 * (read_clock(CLOCK_THREAD_CPUTIME_ID) - start));
}

static INLINE int nap(double seconds) {
    const long nanoseconds = (long)(seconds * 1e9);
    const struct timespec length = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    return nanosleep(&length, NULL);
}

static inline void truth(const char *name, double value) {
    printf("%s %.17g\n", name, value);
    if (fflush(stdout) != 0) exit(1);
}

#define TIMED(function, ...)                                                                       \
    do {                                                                                           \
        const double started = now();                                                              \
        function(__VA_ARGS__);                                                                     \
        truth(#function, now() - started);                                                         \
    } while (0)

typedef struct {
    const char *name;
    void (*run)(char **arguments);
} Scenario;

/* The scenario is the first argument. */
#define RUN_SCENARIOS(...)                                                                         \
    int main(int argc, char **argv) {                                                              \
        static const Scenario scenarios[] = {__VA_ARGS__};                                         \
        for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {            \
            if (strcmp(argv[1], scenarios[i].name) != 0) continue;                                 \
            scenarios[i].run(argv + 2);                                                            \
            return 0;                                                                              \
        }                                                                                          \
        return 2;                                                                                  \
    }
#define SCENARIO(function)                                                                         \
    { #function, function }
