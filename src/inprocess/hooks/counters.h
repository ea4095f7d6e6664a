/* Adds calls up in shared memory, where they survive any end of the program. When counters run
   short, calls keep their totals and lose their detail: first the shape, then the caller and
   thread. */
#pragma once

#include "inprocess/hooks/thread_calls.h"

static inline Counter *counter_at(uint32_t number) {
    return &runtime.channel->operations.counters[number - 1];
}

/* Two clock reads would double the cost of a tiny call. So once a shape has proved tiny, a random
   one of its calls in TINY_STRIDE is timed, and stands for the others. Returns the call's weight.
 */
static inline uint32_t counter_draw_weight(ThreadCalls *thread, Counter *counter) {
    enum { TINY_TICKS = 1024, TINY_AFTER_CALLS = 4096, TINY_STRIDE = 16 };
    if (counter->totals.calls < TINY_AFTER_CALLS ||
        counter->totals.ticks >= counter->totals.calls * TINY_TICKS)
        return 1;
    counter->is_estimated = true;
    thread->random = thread->random * UINT64_C(6364136223846793005) + 1;
    return thread->random < UINT64_MAX / TINY_STRIDE ? TINY_STRIDE : 0;
}

static inline void counter_add(Counter *counter, uint64_t ticks, Work work) {
    const CallTotals before = counter->totals;
    counter->totals = (CallTotals){before.calls + 1, before.ticks + ticks,
                                   before.flops + work.flops, before.bytes + work.bytes};
}

/* Sets the call's counter, work and weight. False if it cannot be counted. */
bool counters_find(ThreadCalls *thread, const Shape *shape, uint32_t parent, Call *call);
void counters_add(ThreadCalls *thread, const Call *call, uint64_t end_ticks);
