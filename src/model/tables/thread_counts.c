#include "model/tables/thread_counts.h"

#include <math.h>

static void span_cover(TimeSpan *span, TimeSpan more) {
    span->start_s = fmin(span->start_s, more.start_s);
    span->end_s = fmax(span->end_s, more.end_s);
}

void callers_add(Callers *callers, uint32_t thread, double start_s, double end_s) {
    if (!callers->spans) callers->spans = number_table_new(g_free);
    const TimeSpan more = {start_s, end_s};
    TimeSpan *span = g_hash_table_lookup(callers->spans, KEY(thread));
    if (span)
        span_cover(span, more);
    else
        g_hash_table_insert(callers->spans, KEY(thread), copy_of(&more, sizeof more));
}

unsigned callers_at_once(const Callers *callers, const Profile *profile) {
    if (!callers->spans) return 1;
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    TimeSpan whole = {INFINITY, -INFINITY};
    double sum_s = 0;
    GHashTableIter each;
    gpointer thread = NULL;
    TimeSpan *span = NULL;
    g_hash_table_iter_init(&each, callers->spans);
    while (g_hash_table_iter_next(&each, &thread, (gpointer *)&span)) {
        const char *host = profile_process_of(profile, (uint32_t)(uintptr_t)thread)->host;
        g_hash_table_add(hosts, (gpointer)(host ? host : ""));
        span_cover(&whole, *span);
        sum_s += span->end_s - span->start_s;
    }
    const double length_s = whole.end_s - whole.start_s;
    return length_s > 0 ? (unsigned)fmax(round(sum_s / length_s / g_hash_table_size(hosts)), 1) : 1;
}

void callers_clear(Callers *callers) {
    g_clear_pointer(&callers->spans, g_hash_table_unref);
}

uint32_t *threads_by_region(const Selection *selection) {
    const Profile *profile = selection->profile;
    uint32_t *threads = g_new(uint32_t, profile->regions->len);
    g_autofree uint32_t *helpers = g_new0(uint32_t, profile->regions->len);
    g_autofree uint32_t *last_helper = g_new0(uint32_t, profile->regions->len);
    for (unsigned i = 0; i < profile->regions->len; i++) threads[i] = 1;
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = AT(profile->threads, ProfileThread, i);
        for (unsigned j = 0; j < thread->sample_count; j++) {
            const Sample *sample = AT(profile->samples, Sample, thread->first_sample + j);
            if (!sample->workers || sample->flags & SAMPLE_WAITING || sample->cpu_s <= 0 ||
                query_overlap(selection->query, sample) <= 0 ||
                !selection_has_thread(selection, sample->master))
                continue;
            for (uint32_t region = sample->master_region; region;
                 region = profile_region_at(profile, region)->parent) {
                helpers[region] += last_helper[region] != i + 1;
                last_helper[region] = i + 1;
                threads[region] = MAX(threads[region], 1 + MIN(helpers[region], sample->workers));
            }
        }
    }
    return threads;
}

unsigned most_possible_threads(const Selection *selection) {
    const Profile *profile = selection->profile;
    g_autofree uint32_t *workers = g_new0(uint32_t, profile->processes->len + 1);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = AT(profile->threads, ProfileThread, i);
        workers[thread->process] += thread->is_worker;
    }
    unsigned most = 1;
    for (unsigned i = 0; i < selection->processes->len; i++) {
        const ProfileProcess *process = selection_process(selection, i);
        const unsigned cpus = process->cpus ? process->cpus : G_MAXUINT;
        const unsigned pool = 1 + workers[*AT(selection->processes, uint32_t, i)];
        most = MAX(most, process->is_unsampled ? cpus : MIN(pool, cpus));
    }
    return most;
}
