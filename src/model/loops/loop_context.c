#include "model/loops/loop_context.h"

#include "model/tables/thread_counts.h"

#include <math.h>

/* Some samples long, so that threads that run together are seen together. */
#define SLICE_S 0.02

/* One loop's samples in one thread. Places count the thread's working samples. */
typedef struct {
    uint32_t loop;
    unsigned first, last, samples;
    unsigned runs; /* of samples with no other loop's between them */
    double start_s, end_s, cpu_s, bytes;
} Visits;

/* One loop in all the threads. */
typedef struct {
    Callers callers;
    double cpu_s, spans_s;
    double busy_s;     /* its CPU time, weighed by how many threads were working meanwhile */
    double most_cpu_s; /* of one thread, whose evictions stand for all */
    double evicting_bytes;
    unsigned in_thread; /* 1 + its index among the Visits of the thread being added, or 0 */
} Runners;

typedef struct {
    const Selection *selection;
    Runners *runners;   /* by loop */
    GHashTable *slices; /* host and slice -> the time that threads worked in it */
} Builder;

/* NULL unless the thread was working, in the time window. */
static const Sample *working_sample(const Selection *selection, const ProfileThread *thread,
                                    unsigned index) {
    const Sample *sample = AT(selection->profile->samples, Sample, thread->first_sample + index);
    return sample->state != STATE_BLOCKED && !(sample->flags & SAMPLE_WAITING) &&
                   sample->cpu_s > 0 && query_overlap(selection->query, sample) > 0
               ? sample
               : NULL;
}

static double *slice_of(const Builder *builder, GQuark host, const Sample *sample) {
    gpointer key = pair_key(host, (uint32_t)fmin(fmax(sample->time_s / SLICE_S, 0), UINT32_MAX));
    double *slice = g_hash_table_lookup(builder->slices, key);
    if (slice) return slice;
    slice = g_new0(double, 1);
    g_hash_table_insert(builder->slices, key, slice);
    return slice;
}

static GArray *visits_of(const Builder *builder, const ProfileThread *thread) {
    GArray *all = ARRAY_OF(Visits);
    for (unsigned i = 0, place = 0; i < thread->sample_count; i++) {
        const Sample *sample = working_sample(builder->selection, thread, i);
        if (!sample) continue;
        unsigned *index = &builder->runners[sample->loop].in_thread;
        if (!*index) {
            const Visits first = {sample->loop, place, .start_s = sample_start_s(sample)};
            *index = g_array_append_val(all, first)->len;
        }
        Visits *visits = AT(all, Visits, *index - 1);
        visits->runs += !visits->samples || visits->last + 1 != place;
        visits->samples++;
        visits->last = place++;
        visits->end_s = sample->time_s;
        visits->cpu_s += sample->cpu_s;
        visits->bytes += sample->bytes;
    }
    return all;
}

/* A loop that is left as often as chance would have it comes and goes faster than samples do, and
   is taken to be left after every pass. Otherwise its runs of samples are its visits, and eviction
   matters only if a visit is about one pass long. Loops may share their data, so the footprints of
   the others are not added up: the largest stands for them. */
static double evicting_bytes(const Profile *profile, const GArray *all, const Visits *own) {
    const double footprint = (double)profile_loop_at(profile, own->loop)->facts.footprint_bytes;
    if (footprint <= 0 || own->runs < 2) return 0;
    const double passes = fmax(own->bytes / footprint, 1);
    const double runs_by_chance =
        own->samples * (1 - own->samples / (own->last - own->first + 1.0));
    if (own->runs < fmin(passes, runs_by_chance) / 2) return 0;
    double most = 0;
    for (const Visits *other = AT(all, Visits, 0); other < AT(all, Visits, all->len); other++) {
        const double shared = MIN(own->last, other->last) + 1.0 - MAX(own->first, other->first);
        if (other == own || shared <= 0) continue;
        const double moved = other->bytes * shared / (other->last - other->first + 1.0);
        most = fmax(most, fmin((double)profile_loop_at(profile, other->loop)->facts.footprint_bytes,
                               moved / passes));
    }
    return most;
}

static void add_visits(const Builder *builder, uint32_t thread) {
    const Profile *profile = builder->selection->profile;
    g_autoptr(GArray) all = visits_of(builder, AT(profile->threads, ProfileThread, thread));
    for (unsigned i = 0; i < all->len; i++) {
        const Visits *visits = AT(all, Visits, i);
        Runners *runners = &builder->runners[visits->loop];
        callers_add(&runners->callers, thread, visits->start_s, visits->end_s);
        runners->in_thread = 0;
        runners->cpu_s += visits->cpu_s;
        runners->spans_s += visits->end_s - visits->start_s;
        if (visits->bytes <= 0 || visits->cpu_s <= runners->most_cpu_s) continue;
        runners->most_cpu_s = visits->cpu_s;
        runners->evicting_bytes = evicting_bytes(profile, all, visits);
    }
}

/* Fills the slices; or, once they are full, reads them. */
static void visit_slices(const Builder *builder, bool are_full) {
    const Profile *profile = builder->selection->profile;
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = AT(profile->threads, ProfileThread, i);
        const GQuark host = g_quark_from_string(profile_process_of(profile, i)->host);
        for (unsigned j = 0; j < thread->sample_count; j++) {
            const Sample *sample = working_sample(builder->selection, thread, j);
            if (!sample) continue;
            double *slice = slice_of(builder, host, sample);
            if (are_full)
                builder->runners[sample->loop].busy_s += sample->cpu_s * *slice / SLICE_S;
            else
                *slice += sample->cpu_s;
        }
    }
}

/* Threads whose first and last samples in a loop overlap may still have taken turns, so their
   number is limited by how many threads were working at the time. */
static LoopContext context_of(const Runners *runners, const Profile *profile) {
    if (runners->cpu_s <= 0 || runners->spans_s <= 0) return (LoopContext){1, 1, 0};
    const double overlapping = callers_at_once(&runners->callers, profile);
    const double threads = fmax(fmin(overlapping, round(runners->busy_s / runners->cpu_s)), 1);
    const double least = round(overlapping * runners->cpu_s / runners->spans_s);
    return (LoopContext){(unsigned)threads, (unsigned)fmin(fmax(least, 1), threads),
                         runners->evicting_bytes};
}

LoopContext *loop_contexts(const Selection *selection) {
    const Profile *profile = selection->profile;
    g_autofree Runners *runners = g_new0(Runners, profile->loops->len);
    g_autoptr(GHashTable) slices = number_table_new(g_free);
    const Builder builder = {selection, runners, slices};
    for (uint32_t thread = 0; thread < profile->threads->len; thread++)
        add_visits(&builder, thread);
    if (profile->threads->len > 1) {
        visit_slices(&builder, false);
        visit_slices(&builder, true);
    }
    LoopContext *contexts = g_new(LoopContext, profile->loops->len);
    for (uint32_t loop = 0; loop < profile->loops->len; loop++) {
        contexts[loop] = context_of(&runners[loop], profile);
        callers_clear(&runners[loop].callers);
    }
    return contexts;
}
