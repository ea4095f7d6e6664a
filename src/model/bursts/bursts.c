#include "model/bursts/bursts.h"

const BurstPart *burst_part_of(const ProcessBursts *process, const RecordedBurst *burst,
                               uint32_t loop) {
    for (uint32_t i = 0; i < burst->part_count; i++)
        if (burst_part(process, burst, i)->loop == loop) return burst_part(process, burst, i);
    return NULL;
}

static int compare_starts(const void *a, const void *b) {
    const double left = ((const RecordedBurst *)a)->start_s;
    const double right = ((const RecordedBurst *)b)->start_s;
    return (left > right) - (left < right);
}

void bursts_sort(const ProcessBursts *process) {
    g_array_sort(process->bursts, compare_starts);
}
