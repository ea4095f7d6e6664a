#include "model/compare/work_change.h"

#include <math.h>

WorkChange work_change_new(const WorkInRun *runs, unsigned count) {
    const double least_flop_per_s = 1e6;
    g_autofree Observation *observed = g_new(Observation, count);
    bool has_flops = false;
    for (unsigned i = 0; i < count; i++) {
        const Measured *part = &runs[i].part;
        /* Over one second, the rate's interval is that of the flops. Sampling is in it, since the
           samples divide a loop's work among its callers. */
        const MeasuredRate flops = measured_rate(part, &runs[i].whole, 1);
        if (!flops.is_known || flops.is_lower_bound) return (WorkChange){0};
        has_flops |= part->flops > least_flop_per_s * part->cpu_s;
        observed[i] = (Observation){.seconds = part->flops / 1e9,
                                    .error_s = (flops.high - part->flops) / 1.96 / 1e9};
    }
    return (WorkChange){.gflop.runs = has_flops ? g_steal_pointer(&observed) : NULL};
}

/* Counts repeat so well that the least difference would be found, such as one more iteration of a
   solver among thousands. */
static void settle(WorkChange *change, const Contrast *time) {
    const double least_ratio = 1.01;
    const Contrast *flops = &change->gflop.contrast;
    if (time->verdict && time->ratio_low > flops->ratio_high) change->speed = VERDICT_SLOWER;
    if (time->verdict && time->ratio_high < flops->ratio_low) change->speed = VERDICT_FASTER;
    if (flops->ratio_low > least_ratio)
        change->verdict = FLOPS_MORE;
    else if (flops->ratio_high < 1 / least_ratio)
        change->verdict = FLOPS_LESS;
    else if (time->verdict && (time->ratio > flops->ratio_high || time->ratio < flops->ratio_low))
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
