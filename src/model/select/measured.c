#include "model/select/measured.h"

#include <math.h>

static const double z_95 = 1.959963984540054;

/* Shares of a row's CPU time that was measured, and a factor by which its interval is wide. */
static const double least_share = 0.5, nearly_all = 0.9, rough_factor = 1.25;

double measured_share(const Measured *measured) {
    return measured->cpu_s > 0 ? fmax(1 - measured->unmeasured_s / measured->cpu_s, 0) : 1;
}

double measured_flops_error(const Measured *measured) {
    return sqrt(measured->own_variance + measured->shared_error * measured->shared_error);
}

/* The binomial error. The clocks give the whole's time, so it has none. */
double measured_time_error(const Measured *part, const Measured *whole) {
    if (part->samples <= 0 || part->cpu_s >= whole->cpu_s) return 0;
    return sqrt((1 - part->cpu_s / whole->cpu_s) / part->samples);
}

/* A quotient's errors are factors. The upper end also allows for the time that was not measured,
   as if it ran like the rest. */
MeasuredRate measured_rate(const Measured *part, const Measured *whole, double seconds) {
    const double share = measured_share(part);
    if (part->samples < LEAST_RATE_SAMPLES || share <= least_share || seconds <= 0)
        return (MeasuredRate){0};
    const double error = hypot(part->flops > 0 ? measured_flops_error(part) / part->flops : 0,
                               measured_time_error(part, whole));
    const double factor = exp(z_95 * fmin(error, 5));
    const double rate = part->flops / seconds;
    return (MeasuredRate){.is_known = true,
                          .is_lower_bound = share<nearly_all, .is_rough = factor> rough_factor,
                          .flop_per_s = rate,
                          .low = rate / factor,
                          .high = rate * factor / share,
                          .byte_per_s = part->bytes / seconds};
}

WorkReader work_reader_new(const Profile *profile) {
    return (WorkReader){profile, 0, 0, number_table_new(NULL)};
}

void work_reader_clear(WorkReader *reader) {
    g_hash_table_unref(reader->of_loop);
}

void work_reader_start(WorkReader *reader, uint32_t thread) {
    const GArray *loops = reader->profile->thread_loops;
    reader->first = 0;
    for (unsigned high = loops->len; reader->first < high;) {
        const unsigned middle = reader->first + (high - reader->first) / 2;
        if (AT(loops, ThreadLoop, middle)->thread < thread)
            reader->first = middle + 1;
        else
            high = middle;
    }
    g_hash_table_remove_all(reader->of_loop);
    for (reader->end = reader->first;
         reader->end < loops->len && AT(loops, ThreadLoop, reader->end)->thread == thread;
         reader->end++) {
        ThreadLoop *loop = AT(loops, ThreadLoop, reader->end);
        g_hash_table_insert(reader->of_loop, KEY(loop->loop), loop);
    }
}

/* A part takes that part of the variance, so that the parts add up to the whole's. */
Measured work_of_thread_loop(const ThreadLoop *loop, double part) {
    return (Measured){.flops = part * loop->flops,
                      .bytes = part * loop->bytes,
                      .own_variance = part * loop->own_error * loop->own_error,
                      .shared_error = part * loop->shared_error};
}

Measured work_of_sample(const WorkReader *reader, const Sample *sample, double part) {
    if (sample->state == STATE_BLOCKED) return (Measured){0};
    const ThreadLoop *loop =
        sample->flops > 0 ? g_hash_table_lookup(reader->of_loop, KEY(sample->loop)) : NULL;
    Measured work = loop && loop->flops > 0
                        ? work_of_thread_loop(loop, part * sample->flops / loop->flops)
                        : (Measured){0};
    work.flops = part * sample->flops;
    work.bytes = part * sample->bytes;
    work.cpu_s = part * sample->cpu_s;
    work.samples = part * sample->draws;
    if (!sample->is_measured && sample->state != STATE_KERNEL) work.unmeasured_s = work.cpu_s;
    return work;
}

double work_reader_flops(const WorkReader *reader, uint32_t loop) {
    const ThreadLoop *known = g_hash_table_lookup(reader->of_loop, KEY(loop));
    return known ? known->flops : 0;
}
