#include "recorder/clocks/accounts.h"

#include <glib.h>

/* So many periods in a row without a perf signal, beyond the ticks' kernel time, are lost signals.
 */
enum { MAX_UNEXPLAINED_PERIODS = 32 };

static uint64_t excess(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

Accounts accounts_open(const ThreadClocks *start) {
    return (Accounts){.start_time = start->time_ns,
                      .start_cpu = start->cpu_ns,
                      .time = start->time_ns,
                      .cpu = start->cpu_ns,
                      .divided = *start};
}

void accounts_note_clocks(Accounts *accounts, const ThreadClocks *clocks) {
    accounts_note_scheduler(accounts, clocks->time_ns, clocks->cpu_ns, clocks->withheld_ns);
}

void accounts_note_scheduler(Accounts *accounts, uint64_t time, uint64_t cpu, uint64_t queued) {
    accounts->time = MAX(accounts->time, time);
    accounts->cpu = MAX(accounts->cpu, cpu);
    accounts->delay = MAX(accounts->delay, queued);
}

void accounts_set_perf_period(Accounts *accounts, uint64_t period) {
    accounts->replaced_period = accounts->perf_period;
    accounts->perf_period = period;
    accounts->perf_in_phase = false;
}

static void divide_by_ticks(Accounts *accounts, const ThreadClocks *now, ThreadState sampled) {
    const uint64_t cpu = excess(now->cpu_ns, accounts->divided.cpu_ns);
    const double user = (double)excess(now->user_ns, accounts->divided.user_ns);
    const double system = (double)excess(now->system_ns, accounts->divided.system_ns);
    const double kernel_share =
        user + system > 0 ? system / (user + system) : sampled == STATE_KERNEL;
    const uint64_t kernel = MIN(cpu, (uint64_t)((double)cpu * kernel_share));
    accounts->owed[STATE_KERNEL] += kernel;
    accounts->owed[STATE_USER] += cpu - kernel;
    accounts->divided = *now;
}

/* Perf stays silent when its period ends in the kernel. Counting the silences measures kernel time
   off the tick, so that a program in step with the tick cannot skew it. */
static void divide_by_perf(Accounts *accounts, const ThreadClocks *now, bool perf_fired) {
    const uint64_t period = accounts->perf_period;
    const uint64_t cpu = excess(now->cpu_ns, accounts->divided.cpu_ns);
    const uint64_t system = excess(now->system_ns, accounts->divided.system_ns);
    const uint64_t slack =
        accounts->perf_in_phase ? period / 2 : MAX(period, accounts->replaced_period);
    uint64_t kernel = excess(cpu, slack) / period * period;
    if (kernel > system + MAX_UNEXPLAINED_PERIODS * period) kernel = system;
    accounts->owed[STATE_KERNEL] += kernel;
    if (perf_fired) {
        accounts->owed[STATE_USER] += cpu - kernel;
        accounts->divided = *now;
        accounts->perf_in_phase = true;
        accounts->replaced_period = 0;
    } else {
        accounts->divided.cpu_ns += kernel;
        accounts->divided.system_ns += MIN(system, kernel);
    }
}

Charge accounts_charge_running(Accounts *accounts, const SampleMessage *sample) {
    const bool by_perf = sample->trigger == TRIGGER_PERF;
    Charge charge = {.state = sample->trigger == TRIGGER_KERNEL_TICK ? STATE_KERNEL : STATE_USER,
                     .nominal = by_perf ? accounts->perf_period : sample->tick_ns};
    accounts_note_clocks(accounts, &sample->clocks);
    if (sample->perf_active && accounts->perf_period && !sample->follows_loss) {
        divide_by_perf(accounts, &sample->clocks, by_perf);
    } else {
        divide_by_ticks(accounts, &sample->clocks, charge.state);
        accounts->perf_in_phase = by_perf;
    }
    charge.clock = accounts->owed[charge.state];
    accounts->owed[charge.state] = 0;
    charge.delay = excess(accounts->delay, accounts->paid_delay);
    accounts->paid_delay += charge.delay;
    return charge;
}

static uint64_t time_off_cpu(const Accounts *accounts) {
    return excess(accounts->time - accounts->start_time, accounts->cpu - accounts->start_cpu);
}

static uint64_t unpaid_blocked(const Accounts *accounts) {
    return excess(time_off_cpu(accounts), accounts->delay + accounts->paid_blocked);
}

uint64_t accounts_charge_blocked(Accounts *accounts) {
    const uint64_t charge = unpaid_blocked(accounts);
    accounts->paid_blocked += charge;
    return charge;
}

Leftover accounts_close(const Accounts *accounts) {
    const uint64_t blocked = unpaid_blocked(accounts);
    return (Leftover){.clock = {[STATE_USER] = accounts->owed[STATE_USER] +
                                               excess(accounts->cpu, accounts->divided.cpu_ns),
                                [STATE_KERNEL] = accounts->owed[STATE_KERNEL],
                                [STATE_BLOCKED] = blocked},
                      .delay = excess(time_off_cpu(accounts),
                                      accounts->paid_blocked + blocked + accounts->paid_delay)};
}
