#include "model/load/gaps.h"

#include <math.h>

/* A sample's own place is no surer than a few periods. */
enum { SHORTEST_GAP_PERIODS = 4, MOST_GAPS = 256 };

/* For each sample, the time before it that no earlier one fills, and no later one makes up for. */
static double *missing_before(const GArray *raws, double start_s, double unsampled_s) {
    double *missing = g_new(double, raws->len);
    double filled_s = 0;
    for (unsigned i = 0; i < raws->len; i++) {
        const Sample *sample = &AT(raws, RawSample, i)->sample;
        missing[i] = sample_start_s(sample) - start_s - filled_s;
        filled_s += sample->wall_s;
    }
    double least = unsampled_s;
    for (unsigned i = raws->len; i-- > 0;) missing[i] = least = fmin(least, missing[i]);
    return missing;
}

GArray *find_gaps(const GArray *raw_samples, TimeSpan life, double unsampled_s, double period_s) {
    GArray *gaps = ARRAY_OF(Gap);
    const double shortest_s = fmax(SHORTEST_GAP_PERIODS * period_s, unsampled_s / MOST_GAPS);
    double dated_s = 0;
    if (unsampled_s > shortest_s) {
        g_autofree double *missing = missing_before(raw_samples, life.start_s, unsampled_s);
        for (unsigned i = 0; i < raw_samples->len; i++) {
            if (missing[i] - dated_s <= shortest_s) continue;
            const double end_s = sample_start_s(&AT(raw_samples, RawSample, i)->sample);
            const Gap gap = {i, end_s, (missing[i] - dated_s) / unsampled_s};
            g_array_append_val(gaps, gap);
            dated_s = missing[i];
        }
    }
    const Gap rest = {raw_samples->len, life.end_s, dated_s > 0 ? 1 - dated_s / unsampled_s : 1};
    return g_array_append_val(gaps, rest);
}
