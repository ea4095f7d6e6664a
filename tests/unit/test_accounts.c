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
    accounts_note_clocks(accounts, &clocks);
    return accounts_charge_running(accounts, &sample);
}

static ThreadClocks running_for(uint64_t cpu_ms, uint64_t system_ms) {
    return (ThreadClocks){.time_ns = cpu_ms * ms,
                          .cpu_ns = cpu_ms * ms,
                          .user_ns = (cpu_ms - system_ms) * ms,
                          .system_ns = system_ms * ms};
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

TEST(time_in_the_run_queue_is_unplaced_and_not_blocked) {
    Accounts accounts = accounts_open(&(ThreadClocks){0});
    accounts_note_scheduler(&accounts, 100 * ms, 20 * ms, 30 * ms, 5, false);
    assert_int_equal(accounts_charge_blocked(&accounts), 50 * ms);
    assert_int_equal(accounts_take_unplaced(&accounts), 30 * ms);
}

/* After 4 ms in user space, and `off_ms` off the CPU. */
static ThreadClocks held_up_for(uint64_t off_ms, uint64_t preemptions) {
    ThreadClocks clocks = running_for(4, 0);
    clocks.time_ns += off_ms * ms;
    clocks.preemptions = preemptions;
    return clocks;
}

TEST(a_preemption_goes_to_the_next_sample_and_is_counted_once) {
    Accounts accounts = accounts_open(&(ThreadClocks){0});
    accounts_note_scheduler(&accounts, 33 * ms, 3 * ms, 30 * ms, 1, false);
    assert_int_equal(sample_at(&accounts, TRIGGER_USER_TICK, false, held_up_for(30, 1)).delay,
                     30 * ms);
    accounts_note_scheduler(&accounts, 44 * ms, 4 * ms, 30 * ms, 0, false);
    assert_int_equal(accounts_charge_blocked(&accounts), 10 * ms);
    assert_int_equal(accounts_take_unplaced(&accounts), 0);
}

TEST(preemptions_are_divided_like_the_cpu_time) {
    Accounts accounts = under_perf();
    ThreadClocks clocks = running_for(20, 0);
    clocks.time_ns += 8 * ms;
    assert_int_equal(sample_at(&accounts, TRIGGER_PERF, true, clocks).delay, 2 * ms);
    assert_int_equal(sample_at(&accounts, TRIGGER_KERNEL_TICK, true, clocks).delay, 6 * ms);
}

TEST(time_in_yields_is_kept_for_samples_there) {
    Accounts accounts = accounts_open(&(ThreadClocks){0});
    ThreadClocks clocks = held_up_for(30, 101);
    clocks.yields = 100;
    clocks.yielded_ns = 27 * ms;
    assert_int_equal(sample_at(&accounts, TRIGGER_USER_TICK, false, clocks).delay, 3 * ms);
    assert_int_equal(accounts_charge_yield(&accounts, 24 * ms), 24 * ms);
    assert_int_equal(accounts_charge_yield(&accounts, 4 * ms), 3 * ms);
}

TEST(a_thread_that_keeps_giving_way_was_not_preempted_by_chance) {
    Accounts accounts = accounts_open(&(ThreadClocks){0});
    assert_int_equal(sample_at(&accounts, TRIGGER_USER_TICK, false, held_up_for(30, 100)).delay, 0);
    assert_int_equal(accounts_take_unplaced(&accounts), 30 * ms);
}

TEST(a_wait_for_the_recorder_is_not_one_of_the_programs) {
    for (uint64_t holds = 1; holds <= 2; holds++) {
        Accounts accounts = accounts_open(&(ThreadClocks){0});
        ThreadClocks clocks = held_up_for(30, 0);
        clocks.blocks = 2;
        clocks.holds = holds;
        assert_int_equal(accounts_note_clocks(&accounts, &clocks),
                         holds == 2 ? STRETCH_HELD : STRETCH_BLOCKED);
        assert_int_equal(accounts_charge_blocked(&accounts), 30 * ms);
    }
}

TEST(the_delay_after_a_wait_that_was_seen_is_part_of_it) {
    for (uint64_t arrivals = 1; arrivals <= 2; arrivals++) {
        Accounts accounts = accounts_open(&(ThreadClocks){0});
        accounts_note_scheduler(&accounts, 100 * ms, 0, 0, 0, true);
        assert_int_equal(accounts_charge_blocked(&accounts), 100 * ms);
        accounts_note_scheduler(&accounts, 102 * ms, 2 * ms, 60 * ms, arrivals, true);
        assert_int_equal(accounts_charge_blocked(&accounts), 0);
        assert_int_equal(accounts_take_woken(&accounts), 60 * ms);
        assert_int_equal(accounts_take_unplaced(&accounts), 0);
    }
}

TEST(prompt_wakings_are_part_of_their_waits) {
    Accounts accounts = accounts_open(&(ThreadClocks){0});
    accounts_note_scheduler(&accounts, 10 * ms, 2 * ms, 1 * ms, 100, false);
    assert_int_equal(accounts_charge_blocked(&accounts), 8 * ms);
    assert_int_equal(accounts_take_woken(&accounts), 1 * ms);
}

TEST(charges_add_up_to_the_life_of_any_thread) {
    enum { PERIOD = TRIGGER_YIELD + 1, PREEMPTED, BLOCKED, WOKEN, KINDS };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int life = 0; life < 200; life++) {
        ThreadClocks now = {.time_ns = 7 * ms, .cpu_ns = 3 * ms};
        Accounts accounts = accounts_open(&now);
        uint64_t queued = 0;
        uint64_t cpu = 0;
        uint64_t off_cpu = 0;
        uint64_t blocked = 0;
        for (int event = 0; event < 100; event++) {
            const uint64_t span = (uint64_t)g_rand_int_range(random, 1, 20000000);
            const int kind = g_rand_int_range(random, 0, KINDS);
            now.time_ns += kind == PERIOD ? 0 : span;
            now.blocks += kind == BLOCKED || kind == WOKEN;
            if (kind == TRIGGER_YIELD || kind == PREEMPTED || kind == WOKEN) queued += span;
            if (kind <= TRIGGER_PERF) {
                now.cpu_ns += span;
                *(kind == TRIGGER_KERNEL_TICK ? &now.system_ns : &now.user_ns) += span;
                const Charge charge = sample_at(&accounts, (Trigger)kind, event > 30, now);
                cpu += charge.clock;
                off_cpu += charge.delay;
            }
            if (kind == TRIGGER_YIELD) {
                now.yielded_ns += span;
                accounts_note_clocks(&accounts, &now);
                off_cpu += accounts_charge_yield(&accounts, span / 2);
            }
            if (kind == PERIOD) accounts_set_perf_period(&accounts, span);
            accounts_note_scheduler(&accounts, now.time_ns, now.cpu_ns, queued, 1, false);
            if (kind == BLOCKED) blocked += accounts_charge_blocked(&accounts);
        }
        const Leftover left = accounts_close(&accounts);
        cpu += left.clock[STATE_USER] + left.clock[STATE_KERNEL];
        off_cpu += left.delay + accounts_take_unplaced(&accounts);
        assert_int_equal(cpu, now.cpu_ns - 3 * ms);
        assert_int_equal(cpu + off_cpu + blocked + left.clock[STATE_BLOCKED], now.time_ns - 7 * ms);
        assert_int_equal(off_cpu + accounts_take_woken(&accounts), queued);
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
          CASE(time_in_the_run_queue_is_unplaced_and_not_blocked),
          CASE(a_preemption_goes_to_the_next_sample_and_is_counted_once),
          CASE(preemptions_are_divided_like_the_cpu_time),
          CASE(time_in_yields_is_kept_for_samples_there),
          CASE(a_thread_that_keeps_giving_way_was_not_preempted_by_chance),
          CASE(the_delay_after_a_wait_that_was_seen_is_part_of_it),
          CASE(a_wait_for_the_recorder_is_not_one_of_the_programs),
          CASE(prompt_wakings_are_part_of_their_waits),
          CASE(charges_add_up_to_the_life_of_any_thread), CASE(each_form_of_the_syscall_file))
