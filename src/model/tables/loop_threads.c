#include "model/tables/loop_threads.h"

#include "model/tables/thread_counts.h"

#include <math.h>

/* Some samples long, so that threads that run together are seen together. */
#define SLICE_S 0.02

typedef struct {
    Callers callers;
    double cpu_s, busy_s; /* the latter is weighed by how many threads were working meanwhile */
} Runners;

static bool is_working(const Selection *selection, const Sample *sample) {
    return sample->state != STATE_BLOCKED && !(sample->flags & SAMPLE_WAITING) &&
           sample->cpu_s > 0 && query_overlap(selection->query, sample) > 0;
}

/* The time that a host's threads worked in a slice. */
static double *slice_of(GHashTable *slices, const char *host, const Sample *sample) {
    gpointer key = pair_key(g_quark_from_string(host),
                            (uint32_t)fmin(fmax(sample->time_s / SLICE_S, 0), UINT32_MAX));
    double *slice = g_hash_table_lookup(slices, key);
    if (!slice) g_hash_table_insert(slices, key, slice = g_new0(double, 1));
    return slice;
}

/* Threads whose first and last samples in a loop overlap may still have taken turns, so their
   number is limited by how many threads were working at the time. */
uint32_t *threads_by_loop(const Selection *selection) {
    const Profile *profile = selection->profile;
    g_autofree Runners *runners = g_new0(Runners, profile->loops->len);
    g_autoptr(GHashTable) slices = number_table_new(g_free);
    for (unsigned pass = 0; profile->threads->len > 1 && pass < 2; pass++)
        for (uint32_t i = 0; i < profile->threads->len; i++) {
            const ProfileThread *thread = AT(profile->threads, ProfileThread, i);
            for (unsigned j = 0; j < thread->sample_count; j++) {
                const Sample *sample = AT(profile->samples, Sample, thread->first_sample + j);
                if (!is_working(selection, sample)) continue;
                double *slice = slice_of(slices, profile_process_of(profile, i)->host, sample);
                Runners *of = &runners[sample->loop];
                if (pass == 0) {
                    *slice += sample->cpu_s;
                    callers_add(&of->callers, i, sample->time_s - sample->wall_s, sample->time_s);
                } else {
                    of->cpu_s += sample->cpu_s;
                    of->busy_s += sample->cpu_s * *slice / SLICE_S;
                }
            }
        }
    uint32_t *threads = g_new(uint32_t, profile->loops->len);
    for (uint32_t loop = 0; loop < profile->loops->len; loop++) {
        Runners *of = &runners[loop];
        const double busy = of->cpu_s > 0 ? round(of->busy_s / of->cpu_s) : 1;
        threads[loop] = (uint32_t)fmax(fmin(callers_at_once(&of->callers, profile), busy), 1);
        callers_clear(&of->callers);
    }
    return threads;
}
