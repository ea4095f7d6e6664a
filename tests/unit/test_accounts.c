#include "recorder/clocks/accounts.h"
#include "recorder/clocks/task.h"

#include "unit.h"

#include <glib.h>

static const uint64_t ms = 1000000;

static Charge sample_at(Accounts *accounts, Trigger trigger, bool perf_active,
                        ThreadClocks clocks) {
    const SampleMessage sample = {.trigger = (uint8_t)trigger,
                                  .perf_active = perf_active,
                                  .tick_ns = 4 * ms,
                                  .clocks = clocks};
    return accounts_charge_running(accounts, &sample);
}

static ThreadClocks running_for(uint64_t cpu_ms, uint64_t system_ms) {
    return (ThreadClocks){cpu_ms * ms, cpu_ms * ms, (cpu_ms - system_ms) * ms, system_ms * ms, 0};
}

static Accounts under_perf(void) {
    Accounts accounts = accounts_open(&(ThreadClocks){0});
    accounts_set_perf_period(&accounts, 4 * ms);
    sample_at(&accounts, TRIGGER_PERF, true, running_for(4, 0));
    return accounts;
}

TEST(silent_perf_periods_are_kernel_time_even_if_no_tick_saw_it) {
    Accounts accounts = under_perf();
    assert_int_equal(sample_at(&accounts, TRIGGER_PERF, true, running_for(16, 0)).clock, 4 * ms);
    assert_int_equal(accounts_close(&accounts).clock[STATE_KERNEL], 8 * ms);
}

TEST(what_was_left_of_a_longer_period_is_not_kernel_time) {
    Accounts accounts = under_perf();
    accounts_set_perf_period(&accounts, 2 * ms);
    assert_int_equal(sample_at(&accounts, TRIGGER_PERF, true, running_for(9, 0)).clock, 5 * ms);
    assert_int_equal(accounts_close(&accounts).clock[STATE_KERNEL], 0);
}

TEST(a_long_system_call_is_charged_to_its_own_sample) {
    Accounts accounts = under_perf();
    const Charge charge = sample_at(&accounts, TRIGGER_KERNEL_TICK, true, running_for(2007, 2000));
    assert_int_equal(charge.state, STATE_KERNEL);
    assert_int_equal(charge.clock, 2000 * ms);
}

TEST(a_long_silence_in_user_space_is_not_kernel_time) {
    Accounts accounts = under_perf();
    assert_int_equal(sample_at(&accounts, TRIGGER_PERF, true, running_for(1004, 0)).clock,
                     1000 * ms);
}

TEST(time_in_the_run_queue_is_delay_and_not_blocked) {
    Accounts accounts = accounts_open(&(ThreadClocks){0});
    accounts_note_scheduler(&accounts, 100 * ms, 20 * ms, 30 * ms);
    assert_int_equal(accounts_charge_blocked(&accounts), 50 * ms);
    assert_int_equal(accounts_close(&accounts).delay, 30 * ms);
}

TEST(charges_add_up_to_the_life_of_any_thread) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int life = 0; life < 200; life++) {
        ThreadClocks now = {7 * ms, 3 * ms, 0, 0, 0};
        Accounts accounts = accounts_open(&now);
        uint64_t queued = 0;
        uint64_t cpu = 0;
        uint64_t off_cpu = 0;
        for (int event = 0; event < 100; event++) {
            const uint64_t span = (uint64_t)g_rand_int_range(random, 1, 20000000);
            const int kind = g_rand_int_range(random, 0, 6);
            now.time_ns += span;
            if (kind <= TRIGGER_PERF) {
                now.cpu_ns += span;
                *(kind == TRIGGER_KERNEL_TICK ? &now.system_ns : &now.user_ns) += span;
                const Charge charge = sample_at(&accounts, (Trigger)kind, event > 30, now);
                cpu += charge.clock;
                off_cpu += charge.delay;
            }
            if (kind == 3) accounts_set_perf_period(&accounts, span);
            if (kind == 4) queued += span;
            accounts_note_scheduler(&accounts, now.time_ns, now.cpu_ns, queued);
            if (kind == 5) off_cpu += accounts_charge_blocked(&accounts);
        }
        const Leftover left = accounts_close(&accounts);
        cpu += left.clock[STATE_USER] + left.clock[STATE_KERNEL];
        assert_int_equal(cpu, now.cpu_ns - 3 * ms);
        assert_int_equal(cpu + off_cpu + left.clock[STATE_BLOCKED] + left.delay,
                         now.time_ns - 7 * ms);
    }
}

TEST(each_form_of_the_syscall_file) {
    assert_int_equal(task_parse_position("running\n").state, TASK_RUNNING);
    assert_int_equal(task_parse_position("-1 0x0 0x0\n").state, TASK_GONE);
    const TaskPosition fault = task_parse_position("-1 0x7ffc10 0x401000\n");
    assert_true(fault.state == TASK_BLOCKED && fault.syscall == NO_SYSCALL && fault.sp == 0x7ffc10);
    const TaskPosition call =
        task_parse_position("230 0x0 0x0 0x7f 0x0 0x1 0x2 0x7ffc20 0x7f01e2\n");
    assert_true(call.syscall == 230 && call.sp == 0x7ffc20 && call.pc == 0x7f01e2);
}

RUN_TESTS(CASE(silent_perf_periods_are_kernel_time_even_if_no_tick_saw_it),
          CASE(what_was_left_of_a_longer_period_is_not_kernel_time),
          CASE(a_long_system_call_is_charged_to_its_own_sample),
          CASE(a_long_silence_in_user_space_is_not_kernel_time),
          CASE(time_in_the_run_queue_is_delay_and_not_blocked),
          CASE(charges_add_up_to_the_life_of_any_thread), CASE(each_form_of_the_syscall_file))
