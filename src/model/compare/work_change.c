#include "model/compare/work_change.h"

#include <math.h>

WorkChange work_change_new(const Measured *runs, unsigned count) {
    const double least_flop_per_s = 1e6;
    g_autofree Observation *observed = g_new(Observation, count);
    bool has_flops = false;
    for (unsigned i = 0; i < count; i++) {
        const Measured *work = &runs[i];
        const MeasuredRate rate = measured_rate(work, work, work->cpu_s);
        if (!rate.is_known || rate.is_lower_bound) return (WorkChange){0};
        has_flops |= rate.flop_per_s > least_flop_per_s;
        /* Time that was not measured may have done as much as the rest. */
        const double missed = work->flops * (1 / measured_share(work) - 1);
        observed[i] = (Observation){.seconds = work->flops / 1e9,
                                    .error_s = (measured_flops_error(work) + missed / 2) / 1e9};
    }
    return (WorkChange){.gflop.runs = has_flops ? g_steal_pointer(&observed) : NULL};
}

/* Counts repeat so well that the least difference would be found, such as one more iteration of a
   solver among thousands. */
static void settle(WorkChange *change, const Contrast *time) {
    const double least_ratio = 1.01;
    const double same_ratio = 1.25; /* a wider interval does not show that the work is the same */
    const Contrast *flops = &change->gflop.contrast;
    if (time->verdict && time->ratio_low > flops->ratio_high) change->speed = VERDICT_SLOWER;
    if (time->verdict && time->ratio_high < flops->ratio_low) change->speed = VERDICT_FASTER;
    if (flops->ratio_low > least_ratio)
        change->verdict = FLOPS_MORE;
    else if (flops->ratio_high < 1 / least_ratio)
        change->verdict = FLOPS_LESS;
    else if (time->verdict && flops->ratio_low > 1 / same_ratio && flops->ratio_high < same_ratio &&
             (time->ratio > flops->ratio_high || time->ratio < flops->ratio_low))
        change->verdict = FLOPS_SAME;
    if (change->verdict == FLOPS_SAME) change->speed = time->verdict;
}

/* The machine's drift changes no count. */
void work_changes_judge(const Design *design, WorkChange *const *changes,
                        const Contrast *const *times, unsigned count) {
    Design steady = *design;
    steady.drift = 0;
    g_autoptr(GPtrArray) series = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++)
        if (changes[i]->gflop.runs) g_ptr_array_add(series, &changes[i]->gflop);
    if (series->len) contrast_all(&steady, (Series *const *)series->pdata, series->len);
    for (unsigned i = 0; i < count; i++)
        if (changes[i]->gflop.runs) settle(changes[i], times[i]);
}
