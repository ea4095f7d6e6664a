/* Adds up the work of a process that was counted nearly all the time. */
#include "model/bursts/loop_sums.h"

#include <math.h>

/* How far the original's rate may be from the copy's, as a standard error. */
static const double rate_error = 0.3;

/* What ran outside the copies is taken to have run at the same rate as the rest of its loop. */
static void extend_to_missed_time(LoopSum *sum, double period_s) {
    const double more = sum->covered_s > 0 ? sum->missed_s / sum->covered_s : 0;
    const double flops = fmax(sum->work.flops, 0);
    if (more > 0)
        sum->work.own_error =
            flops * hypot(rate_error * more, sqrt(more * period_s / sum->covered_s));
    sum->work.flops = flops * (1 + more);
    sum->work.bytes = fmax(sum->work.bytes, 0) * (1 + more);
}

/* `bursts` are the thread's own, or NULL. */
static void add_up_thread(LoopSums *sums, const GPtrArray *bursts) {
    const unsigned count = bursts ? bursts->len : 0;
    for (unsigned i = 0; i < count; i++) {
        const RecordedBurst *burst = bursts->pdata[i];
        for (uint32_t j = 0; j < burst->part_count; j++) {
            const BurstPart *part = burst_part(sums->process, burst, j);
            loop_sum(sums, part->loop)->work.flops += part->flops;
            loop_sum(sums, part->loop)->work.bytes += part->bytes;
        }
    }
    for (unsigned i = 0, at = 0; i < sums->samples->len; i++) {
        Sample *sample = sums->samples->pdata[i];
        while (at < count && ((const RecordedBurst *)bursts->pdata[at])->end_s < sample->time_s)
            at++;
        const RecordedBurst *burst = at < count ? bursts->pdata[at] : NULL;
        if (burst && burst->start_s < sample->time_s)
            loop_sums_note_sample(sums, sample, burst, fmax(burst->ran_s, 1e-6));
        else
            loop_sums_note_sample(sums, sample, NULL, 0);
    }
    GHashTableIter walk;
    gpointer sum = NULL;
    for (g_hash_table_iter_init(&walk, sums->sums); g_hash_table_iter_next(&walk, NULL, &sum);)
        extend_to_missed_time(sum, sums->process->period_s);
}

void add_up_loops(const ProcessBursts *process) {
    bursts_sort(process);
    g_autoptr(GHashTable) by_thread = number_table_new((GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < process->bursts->len; i++) {
        RecordedBurst *burst = AT(process->bursts, RecordedBurst, i);
        GPtrArray *own = g_hash_table_lookup(by_thread, KEY(burst->thread));
        if (!own) g_hash_table_insert(by_thread, KEY(burst->thread), own = g_ptr_array_new());
        g_ptr_array_add(own, burst);
    }
    for (uint32_t thread = process->first_thread; thread < process->profile->threads->len;
         thread++) {
        LoopSums sums = loop_sums_new(process, thread);
        add_up_thread(&sums, g_hash_table_lookup(by_thread, KEY(thread)));
        loop_sums_finish(&sums);
    }
}
