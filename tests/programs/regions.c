/* Uses <flopwatch.h> well and badly. */
#include "truth.h"

#include <errno.h>
#include <flopwatch.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

static KEEP void first_work(void) {
    spin(0.3);
}

static KEEP void second_work(void) {
    spin(0.3);
}

static void working(char **arguments) {
    FW_BEGIN(first, "work", "first");
    TIMED(first_work);
    FW_END(first, 3000000000000, 5000000000);
    FW_BEGIN(second, "work", "second");
    TIMED(second_work);
    FW_END(second, 0, 0);
}

static void nested(char **arguments) {
    for (int step = 0; step < 4; step++) {
        FW_BEGIN_IN(outer, FW_CATEGORY_DEFAULT, -2, "solver", "step");
        for (int i = 0; i < 3; i++) {
            char name[16];
            (void)snprintf(name, sizeof name, "loop %d", i % 2);
            FW_BEGIN(inner, "loops", name);
            nap(0.001);
            FW_END_ITEMS(inner, 1000000 * (step + 1), 9000, 48);
        }
        fw_instant(FW_CATEGORY_DEFAULT, "io", "flush", 7);
        fw_counter_add("solver", "iterations", 5, 0.25);
        FW_END(outer, 0, 0);
    }
    const int64_t end_ns = fw_now();
    fw_add_region(FW_CATEGORY_DEFAULT, 0, "device", "kernel", end_ns - 2000000, end_ns, 600, 80);
}

/* As multigrid does. The calls before the reset must be forgotten. */
static void levels(char **arguments) {
    for (int i = 0; i < 2; i++) {
        FW_BEGIN(smooth, "loop", "smooth");
        FW_END(smooth, 0, i ? 900000000 : 500000);
    }
    fw_reset();
    for (int cycle = 0; cycle < 2; cycle++) {
        for (int i = 0; i <= 1000; i++) {
            FW_BEGIN(smooth, "loop", "smooth");
            if (i == 500) nap(0.3);
            FW_END(smooth, 0, i == 500 ? 200000000 : i % 2 ? 20000 : 500000);
        }
    }
}

static void named(char **arguments) {
    for (; *arguments; arguments++) {
        FW_BEGIN(region, *arguments, *arguments);
        nap(0.0001);
        FW_END(region, 10, 0);
    }
}

static void mark(uint32_t category, const char *name) {
    fw_region region;
    fw_begin(&region, category, 0, "", name);
    fw_end(&region, 1, 0);
}

static void switched(char **arguments) {
    mark(1, "forgotten");
    fw_counter_set("c", "forgotten", 1, 1);
    FW_BEGIN(across, "", "across the reset");
    fw_reset();
    FW_END(across, 1, 0);
    fw_disable();
    mark(1, "disabled");
    fw_enable();
    mark(4, "four");
    const uint32_t before = fw_set_categories(2);
    mark(1, "masked");
    mark(3, "three");
    fw_set_categories(before);
    mark(1, "one");
}

static void *end_elsewhere(void *region) {
    fw_end(region, 1, 0);
    return NULL;
}

static void unbalanced(char **arguments) {
    FW_BEGIN(early, "", "early");
    FW_BEGIN(late, "", "late");
    FW_END(early, 1, 0);
    FW_END(late, 1, 0);
    FW_END(late, 1, 0);
    for (int i = 0; i < 5; i++) {
        FW_BEGIN(skipping, "", "skipping");
        if (i % 2) continue;
        FW_END(skipping, 1, 0);
    }
    pthread_t thread;
    FW_BEGIN(handed, "", "handed");
    pthread_create(&thread, NULL, end_elsewhere, &handed);
    pthread_join(thread, NULL);
    FW_BEGIN(endless, "", "endless");
    nap(0.05);
    if (arguments[0]) (void)raise(SIGKILL);
}

static void forking(char **arguments) {
    mark(1, "before");
    FW_BEGIN(around, "", "around");
    const pid_t child = fork();
    mark(1, "both");
    FW_END(around, 1, 0);
    if (child) waitpid(child, NULL, 0);
}

static void *repeat(void *count) {
    const double start = now();
    for (long i = 0; i < (long)count; i++) {
        FW_BEGIN(region, "tiny", "empty");
        FW_END(region, 3, 8);
    }
    truth("seconds", now() - start);
    return NULL;
}

/* PAIRS THREADS [ROUNDS] */
static void many(char **arguments) {
    pthread_t threads[16];
    const long count = strtol(arguments[1], NULL, 10);
    for (long round = arguments[2] ? strtol(arguments[2], NULL, 10) : 1; round > 0; round--) {
        for (long i = 0; i < count; i++)
            pthread_create(&threads[i], NULL, repeat, (void *)strtol(arguments[0], NULL, 10));
        for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
    }
}

static void clocks(char **arguments) {
    const long count = strtol(arguments[0], NULL, 10);
    const double start = now();
    for (long i = 0; i < 2 * count; i++) __rdtsc();
    truth("seconds", now() - start);
}

static KEEP void descend(long depth) { /* NOLINT(misc-no-recursion) */
    FW_BEGIN(region, "", "level");
    if (depth > 1) descend(depth - 1);
    FW_END(region, 1, 0);
}

static void deep(char **arguments) {
    descend(strtol(arguments[0], NULL, 10));
}

static void queried(char **arguments) {
    fw_event *event = fw_event_new(FW_CATEGORY_DEFAULT, "signal", "fir", 2000000, 0);
    double inner = 0;
    const double start = now();
    errno = EDOM;
    for (int i = 0; i < 3; i++) {
        fw_region call;
        fw_event_begin(event, &call);
        const double begun = now();
        nap(0.01);
        inner += now() - begun;
        fw_event_end(event, &call);
    }
    const double outer = now() - start;
    truth("errno_kept", errno == EDOM);
    truth("inner", inner);
    truth("outer", outer);
    truth("calls", (double)fw_event_calls(event));
    truth("seconds", fw_event_seconds(event));
    truth("mflops", fw_event_mflops(event));
    fw_event_free(event);
}

static void writing(char **arguments) {
    truth("unstarted", fw_write(FW_FORMAT_FLOPWATCH, "own", 0));
    truth("started", fw_start(FW_TRACE));
    mark(1, "first");
    truth("early", fw_write(FW_FORMAT_NESO, "early", 5));
    mark(1, "second");
    truth("late", fw_write(FW_FORMAT_FLOPWATCH, "own", FW_RANK_FROM_LAUNCHER));
    truth("nowhere", fw_write(FW_FORMAT_NESO, "missing/folder", 0));
}

RUN_SCENARIOS(SCENARIO(working), SCENARIO(nested), SCENARIO(levels), SCENARIO(named),
              SCENARIO(switched), SCENARIO(unbalanced), SCENARIO(forking), SCENARIO(many),
              SCENARIO(clocks), SCENARIO(deep), SCENARIO(queried), SCENARIO(writing))
