/* Finishes and records the samples that the signal handler took. */
#include "recorder/process.h"
#include "unwind/stack_memory.h"
#include "unwind/unwinder.h"

static Ending finish_held(Process *process, Unwinder unwinder, const SampleMessage *sample) {
    const unsigned walked = process->sites->len;
    RemoteStack live;
    remote_stack_open(&live, process->memory_fd, sample->resume.registers[CPU_SP]);
    unwinder.memory = &live.memory;
    if (monotonic_ns() < sample->held_until_ns) {
        const Ending ending = unwind(&unwinder, sample->resume, process->sites);
        if (monotonic_ns() < sample->held_until_ns) return ending;
    }
    g_array_set_size(process->sites, walked);
    g_array_append_val(process->sites, sample->resume.site);
    return STACK_MOVED;
}

static Ending finish_stack(Process *process, const SampleMessage *sample, const void *copy_bytes) {
    StackCopy copy = stack_copy(sample->copy_address, copy_bytes, sample->copy_size);
    Unwinder unwinder = {.space = process->space,
                         .memory = &copy.memory,
                         .cache = &process->channel->rules,
                         .generation = sample->generation};
    switch (sample->rest) {
    case REST_NONE:
        return STACK_COMPLETE;
    case REST_TOO_DEEP:
        return STACK_TOO_DEEP;
    case REST_COPIED:
        return unwind(&unwinder, sample->resume, process->sites);
    case REST_HELD:
        return finish_held(process, unwinder, sample);
    default:
        g_array_append_val(process->sites, sample->resume.site);
        return STACK_MOVED;
    }
}

/* The handler applies rules without checking what they give. Cuts the stack at the first step that
   fails, and withdraws its rule so that the next sample there is judged afresh. */
static Ending check_steps(Process *process, const Thread *thread, const SampleMessage *sample,
                          Ending ending) {
    GArray *sites = process->sites;
    const unsigned shared = last_stack_shared(&thread->last_running, process->space, sites, ending);
    const unsigned unchecked = MIN(sites->len - (shared ? shared - 1 : 0), sample->site_count + 1);
    const unsigned linked = linked_length(process->space, (const Site *)sites->data, unchecked);
    if (linked == unchecked) return ending;
    rule_cache_put(&process->channel->rules, sample->generation, *AT(sites, Site, linked - 1),
                   &(Rule){0});
    g_array_set_size(sites, linked);
    return STACK_BAD_RETURN;
}

void running_on_sample(Process *process, const SampleMessage *shared, uint32_t size) {
    const SampleMessage sample = *shared;
    if (sample.site_count > MAX_FRAMES ||
        sizeof sample + sample.site_count * sizeof(Site) + sample.copy_size > size) {
        process->damaged_messages++;
        return;
    }
    Thread *thread = thread_for(process, (pid_t)sample.tid, &sample.clocks);
    process->space->may_refresh = true;
    g_array_set_size(process->sites, 0);
    g_array_append_vals(process->sites, shared->sites, sample.site_count);
    Ending ending = finish_stack(process, &sample, shared->sites + sample.site_count);
    ending = check_steps(process, thread, &sample, ending);

    const Charge charge = accounts_charge_running(&thread->accounts, &sample);
    const Stay stay = {
        .stack = stack_writer_add(process->stacks, process->sites, ending, &thread->last_running),
        .flags = sample.trigger == TRIGGER_PERF ? SAMPLE_BY_PERF : 0,
        .time_ns = sample.clocks.time_ns,
        .draws = 1,
        .nominal_ns = charge.nominal,
        .clock_ns = charge.clock};
    thread_write_sample(process, thread, &stay, charge.state, charge.delay);

    thread->has_runtime = true;
    thread->sampled_cpu_ns = sample.clocks.cpu_ns;
    thread->perf_samples += sample.trigger == TRIGGER_PERF;
    if (sample.trigger == TRIGGER_USER_TICK) thread->ticked_ns += sample.tick_ns;
}
