#include "inprocess/api/clock.h"

#include "base/clocks.h"
#include "inprocess/api/flopwatch.h"

static ClockPair loaded;

void library_start_clock(void) {
    loaded = clock_pair_now();
}

int64_t fw_now(void) {
    return (int64_t)monotonic_ns();
}

long double library_ns_per_tick(void) {
    const ClockPair now = clock_pair_now();
    return (long double)(now.ns - loaded.ns) / (long double)(now.ticks - loaded.ticks + 1);
}
