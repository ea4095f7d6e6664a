#include "model/load/bursts.h"

#include "model/load/donors.h"

#include <math.h>

/* A sample in the kernel that is longer than this many periods is of one long system call. */
static const double longest_brief_call = 1.6;
/* Relative errors: of a rate that only one burst has seen, and of an interval that leaves its loop
   when no burst was seen to. */
static const double lone_donor_error = 0.25, leaving_error = 0.5;

/* One loop in one thread. */
typedef struct {
    ThreadLoop work;
    double variance;
    double squared_parts;       /* of the donors' flops, for how many they are worth */
    double covered_s, missed_s; /* its samples with a burst to go by, and without */
    double shares[2];           /* the sums of its samples' unscaled flops and bytes */
} Sum;

/* The intervals of one thread that take their rates from one donor. */
typedef struct {
    double seconds, squared_seconds;
    double squared_leaving; /* of those that leave the loop, though the donor does not */
} Taken;

const BurstPart *burst_part_of(const ProcessBursts *process, const RecordedBurst *burst,
                               uint32_t loop) {
    for (uint32_t i = 0; i < burst->part_count; i++)
        if (burst_part(process, burst, i)->loop == loop) return burst_part(process, burst, i);
    return NULL;
}

static Sum *sum_for(GHashTable *sums, uint32_t loop) {
    return table_entry(sums, KEY(loop), sizeof(Sum));
}

/* A loop's work is shared among its samples by the rates of the bursts that they go by. */
static void note_sample(const ProcessBursts *process, GHashTable *sums, Sample *sample,
                        const RecordedBurst *burst, double seconds) {
    if (!sample->loop) {
        sample->is_measured = burst != NULL;
        return;
    }
    Sum *sum = sum_for(sums, sample->loop);
    *(burst ? &sum->covered_s : &sum->missed_s) += sample->cpu_s;
    const BurstPart *part = burst ? burst_part_of(process, burst, sample->loop) : NULL;
    sum->shares[0] += sample->flops = part ? fmax(part->flops, 0) * sample->cpu_s / seconds : 0;
    sum->shares[1] += sample->bytes = part ? fmax(part->bytes, 0) * sample->cpu_s / seconds : 0;
}

static GPtrArray *running_samples(const Profile *profile, uint32_t index) {
    const ProfileThread *thread = AT(profile->threads, ProfileThread, index);
    GPtrArray *samples = g_ptr_array_new();
    for (uint32_t i = 0; i < thread->sample_count; i++) {
        Sample *sample = AT(profile->samples, Sample, thread->first_sample + i);
        if (sample_is_running(sample)) g_ptr_array_add(samples, sample);
    }
    return samples;
}

static double flop_rate(const ProcessBursts *process, const Donor *donor, uint32_t loop) {
    const BurstPart *part = burst_part_of(process, donor->burst, loop);
    return part ? part->flops / donor->seconds : 0;
}

/* Like intervals differ by as much as neighbouring donors do. */
static void add_scatter(const ProcessBursts *process, const Donors *donors, GHashTable *sums,
                        const Donor *donor, const Donor *other, double weight) {
    const Donor *pair[] = {donor, other};
    for (unsigned side = 0; side < 2; side++)
        for (uint32_t i = 0; i < pair[side]->burst->part_count; i++) {
            const BurstPart *part = burst_part(process, pair[side]->burst, i);
            if (part->flops <= 0 || !donor_tells_of(donors, donor, part->loop)) continue;
            const double others = flop_rate(process, pair[!side], part->loop);
            if (side == 0 || others <= 0)
                sum_for(sums, part->loop)->variance +=
                    weight * pow(part->flops / pair[side]->seconds - others, 2) / 2;
        }
}

static void add_donated(const ProcessBursts *process, const Donors *donors, GHashTable *sums,
                        const Donor *donor, const Taken *taken, uint32_t thread) {
    const double squares = pow(taken->seconds, 2) + taken->squared_seconds;
    const unsigned neighbours = (donor->before != NULL) + (donor->after != NULL);
    for (uint32_t i = 0; i < donor->burst->part_count; i++) {
        const BurstPart *part = burst_part(process, donor->burst, i);
        if (!donor_tells_of(donors, donor, part->loop)) continue;
        Sum *sum = sum_for(sums, part->loop);
        const double rate = fmax(part->flops, 0) / donor->seconds;
        sum->work.flops += rate * taken->seconds;
        sum->work.bytes += fmax(part->bytes, 0) / donor->seconds * taken->seconds;
        sum->squared_parts += pow(rate * taken->seconds, 2);
        sum->variance += rate * rate *
                         (pow(leaving_error, 2) * taken->squared_leaving +
                          (neighbours ? 0 : pow(lone_donor_error, 2) * squares));
        /* A donor from another thread errs in all that take from it. */
        sum->work.shared_error +=
            rate * taken->seconds *
            hypot(donor->shared_error, donor->burst->thread == thread ? 0 : 0.05);
    }
    if (donor->before)
        add_scatter(process, donors, sums, donor, donor->before, squares / neighbours);
    if (donor->after) add_scatter(process, donors, sums, donor, donor->after, squares / neighbours);
}

static void estimate_thread(const ProcessBursts *process, const Donors *donors, uint32_t thread,
                            const GPtrArray *samples, GHashTable *sums) {
    const Profile *profile = process->profile;
    g_autoptr(GHashTable) taken = number_table_new(g_free);
    const Donor *last = NULL;
    for (unsigned i = 0; i < samples->len; i++) {
        Sample *sample = samples->pdata[i];
        const Sample *next = i + 1 < samples->len ? samples->pdata[i + 1] : NULL;
        /* A system call is sampled as it ends, and so belongs with the interval before. A page
           fault in arithmetic is simply part of that loop's time. */
        const bool is_call = sample->state == STATE_KERNEL &&
                             !profile_loop_at(profile, sample->loop)->has_arithmetic;
        const Donor *donor = !is_call ? donors_find(donors, thread, sample, next)
                             : sample->cpu_s > longest_brief_call * process->period_s ? NULL
                                                                                      : last;
        if (donor || !is_call)
            note_sample(process, sums, sample, donor ? donor->burst : NULL,
                        donor ? donor->seconds : 0);
        last = donor;
        if (!donor) continue;
        Taken *own = table_entry(taken, donor, sizeof *own);
        own->seconds += sample->cpu_s;
        own->squared_seconds += pow(sample->cpu_s, 2);
        if (i == 0 || !next || (donor->stays && !interval_stays(donors, sample, next)))
            own->squared_leaving += pow(sample->cpu_s, 2);
    }
    GHashTableIter walk;
    gpointer donor = NULL;
    gpointer value = NULL;
    for (g_hash_table_iter_init(&walk, taken); g_hash_table_iter_next(&walk, &donor, &value);)
        add_donated(process, donors, sums, donor, value, thread);
    for (g_hash_table_iter_init(&walk, sums); g_hash_table_iter_next(&walk, NULL, &value);) {
        Sum *sum = value;
        if (sum->squared_parts <= 0) continue;
        /* The scatter is judged from few donors, so this widens it as Student's t does at 95%. */
        const double worth = fmax(pow(sum->work.flops, 2) / sum->squared_parts, 2);
        sum->work.own_error = sqrt(sum->variance) * (1 + 1.2 / worth + 2 / (worth * worth));
    }
}

static int compare_in_time(const void *a, const void *b) {
    const RecordedBurst *left = a;
    const RecordedBurst *right = b;
    if (left->thread != right->thread) return left->thread < right->thread ? -1 : 1;
    return (left->start_s > right->start_s) - (left->start_s < right->start_s);
}

/* `*next` is the first burst of this thread or a later one. */
static void add_up_thread(const ProcessBursts *process, unsigned *next, uint32_t thread,
                          const GPtrArray *samples, GHashTable *sums) {
    const RecordedBurst *const bursts = AT(process->bursts, RecordedBurst, 0);
    unsigned at = *next;
    for (; *next < process->bursts->len && bursts[*next].thread == thread; ++*next)
        for (uint32_t i = 0; i < bursts[*next].part_count; i++) {
            const BurstPart *part = burst_part(process, &bursts[*next], i);
            sum_for(sums, part->loop)->work.flops += part->flops;
            sum_for(sums, part->loop)->work.bytes += part->bytes;
        }
    for (unsigned i = 0; i < samples->len; i++) {
        Sample *sample = samples->pdata[i];
        while (at < *next && bursts[at].end_s < sample->time_s) at++;
        const bool is_covered = at < *next && bursts[at].start_s < sample->time_s;
        note_sample(process, sums, sample, is_covered ? &bursts[at] : NULL,
                    is_covered ? fmax(bursts[at].ran_s, 1e-6) : 0);
    }
    GHashTableIter walk;
    gpointer value = NULL;
    for (g_hash_table_iter_init(&walk, sums); g_hash_table_iter_next(&walk, NULL, &value);) {
        /* What ran outside the copies is taken to have run at the same rate. */
        Sum *sum = value;
        const double more = sum->covered_s > 0 ? sum->missed_s / sum->covered_s : 0;
        sum->work.flops = fmax(sum->work.flops, 0);
        sum->work.own_error =
            more > 0 ? sum->work.flops *
                           hypot(0.3 * more, sqrt(more * process->period_s / sum->covered_s))
                     : 0;
        sum->work.flops *= 1 + more;
        sum->work.bytes = fmax(sum->work.bytes, 0) * (1 + more);
    }
}

static bool is_measured(const Sum *sum) {
    return sum->covered_s > 0 || sum->missed_s <= 0;
}

static int compare_loops(const void *a, const void *b) {
    const uint32_t left = ((const ThreadLoop *)a)->loop;
    const uint32_t right = ((const ThreadLoop *)b)->loop;
    return (left > right) - (left < right);
}

static void share_out(Profile *profile, uint32_t thread, const GPtrArray *samples,
                      GHashTable *sums) {
    for (unsigned i = 0; i < samples->len; i++) {
        Sample *sample = samples->pdata[i];
        const Sum *sum = g_hash_table_lookup(sums, KEY(sample->loop));
        sample->is_measured |=
            sample->loop && !profile_loop_at(profile, sample->loop)->has_arithmetic;
        if (!sum || sum->covered_s <= 0) continue;
        const double by_time = sample->cpu_s / (sum->covered_s + sum->missed_s);
        const bool is_even = sum->missed_s > 0;
        sample->flops = sum->work.flops *
                        (sum->shares[0] > 0 && !is_even ? sample->flops / sum->shares[0] : by_time);
        sample->bytes = sum->work.bytes *
                        (sum->shares[1] > 0 && !is_even ? sample->bytes / sum->shares[1] : by_time);
        sample->is_measured = true;
    }
    g_autoptr(GArray) found = ARRAY_OF(ThreadLoop);
    GHashTableIter walk;
    gpointer loop = NULL;
    gpointer value = NULL;
    for (g_hash_table_iter_init(&walk, sums); g_hash_table_iter_next(&walk, &loop, &value);) {
        Sum *sum = value;
        sum->work.thread = thread;
        sum->work.loop = (uint32_t)(uintptr_t)loop;
        sum->work.has_samples = sum->covered_s > 0;
        if (is_measured(sum) &&
            (sum->work.has_samples || sum->work.flops > 0 || sum->work.bytes > 0))
            g_array_append_val(found, sum->work);
    }
    g_array_sort(found, compare_loops);
    g_array_append_vals(profile->thread_loops, found->data, found->len);
}

void measure_loops(ProcessBursts *process, CountingMode mode) {
    Profile *profile = process->profile;
    if (process->first_thread == profile->threads->len) return;
    Donors *donors = mode == COUNTING_EXACT ? NULL : donors_new(process);
    if (!donors) g_array_sort(process->bursts, compare_in_time);
    unsigned next_burst = 0;
    for (uint32_t thread = process->first_thread; thread < profile->threads->len; thread++) {
        g_autoptr(GPtrArray) samples = running_samples(profile, thread);
        g_autoptr(GHashTable) sums = number_table_new(g_free);
        if (donors)
            estimate_thread(process, donors, thread, samples, sums);
        else
            add_up_thread(process, &next_burst, thread, samples, sums);
        share_out(profile, thread, samples, sums);
    }
    if (donors) donors_free(donors);
}
