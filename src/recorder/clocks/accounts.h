/* Divides a thread's life, by its own clocks, into user time, kernel time, blocked time and delay
   (ready to run but kept off the CPU). Each sample is charged what its account has gathered since
   the last one, so the charges add up to the thread's elapsed time. Times are in nanoseconds. */
#pragma once

#include "abi/channel.h"
#include "format/format.h"

typedef struct {
    uint64_t start_time, start_cpu;
    uint64_t time, cpu; /* the latest known */
    uint64_t delay;     /* the greater of two lower bounds; see accounts_note_clocks */

    ThreadClocks divided; /* CPU time up to here has gone into `owed` */
    uint64_t owed[STATE_BLOCKED];
    uint64_t paid_delay, paid_blocked;

    uint64_t perf_period;
    uint64_t replaced_period; /* until perf next fires, some of this may have gone before */
    bool perf_in_phase; /* perf has fired at every multiple of its period since divided.cpu_ns */
} Accounts;

typedef struct {
    ThreadState state;
    uint64_t nominal; /* what the sampling rate alone says that the sample stands for */
    uint64_t clock;
    uint64_t delay;
} Charge;

typedef struct {
    uint64_t clock[STATE_COUNT];
    uint64_t delay;
} Leftover;

Accounts accounts_open(const ThreadClocks *start);

/* Readings from inside the thread, and from the scheduler. Each misses some delay: the thread, that
   around its own waits; the scheduler, what a hypervisor takes. `queued` counts from the start. */
void accounts_note_clocks(Accounts *accounts, const ThreadClocks *clocks);
void accounts_note_scheduler(Accounts *accounts, uint64_t time, uint64_t cpu, uint64_t queued);

void accounts_set_perf_period(Accounts *accounts, uint64_t period);

Charge accounts_charge_running(Accounts *accounts, const SampleMessage *sample);

/* Call it right after noting the scheduler's clocks, which are exact while the thread is blocked.
 */
uint64_t accounts_charge_blocked(Accounts *accounts);

/* What no sample was charged. */
Leftover accounts_close(const Accounts *accounts);
