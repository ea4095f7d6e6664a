#include "present/export/slices.h"

#include "model/select/trace.h"
#include "present/export/export.h"

#include <math.h>

typedef struct {
    const Selection *selection;
    const SliceOptions *options;
    Slices result;
    GArray *open; /* the Slices of the last sample's frames, outermost first */
} Gatherer;

static int64_t length_ns(const Slice *slice) {
    return slice->end_ns - slice->start_ns;
}

static int longer_first(gconstpointer a, gconstpointer b) {
    const Slice *left = a;
    const Slice *right = b;
    if (length_ns(left) != length_ns(right)) return length_ns(left) < length_ns(right) ? 1 : -1;
    return (left->depth > right->depth) - (left->depth < right->depth);
}

/* A slice's parent is at least as long as it is, so no slice that is kept loses its parent. */
static void keep_longest(Gatherer *gatherer) {
    Slices *result = &gatherer->result;
    const uint32_t budget = gatherer->options->max_slices;
    if (result->slices->len <= budget) return;
    g_array_sort(result->slices, longer_first);
    result->dropped += result->slices->len - budget;
    result->longest_dropped_ns =
        MAX(result->longest_dropped_ns, length_ns(AT(result->slices, Slice, budget)));
    g_array_set_size(result->slices, budget);
}

static void offer(Gatherer *gatherer, Slice slice) {
    Slices *result = &gatherer->result;
    if (gatherer->options->omits[slice.kind]) return;
    if (length_ns(&slice) < result->longest_dropped_ns) {
        result->dropped++;
        return;
    }
    g_array_append_val(result->slices, slice);
    if (result->slices->len / 2 >= gatherer->options->max_slices) keep_longest(gatherer);
}

static void offer_region(const Interval *interval, void *context) {
    Gatherer *gatherer = context;
    const ProfileRegion *region = profile_region_at(gatherer->selection->profile, interval->region);
    offer(gatherer, (Slice){.start_ns = export_ns(interval->start_s),
                            .end_ns = export_ns(interval->end_s),
                            .flops = interval->flops,
                            .bytes = interval->bytes,
                            .thread = interval->thread,
                            .subject = interval->region,
                            .depth = region->depth,
                            .kind = region->kind == REGION_ADDED ? TRACK_ADDED : TRACK_REGIONS,
                            .is_cut = interval->is_cut,
                            .is_unfinished = interval->is_unfinished});
}

/* Only outermost calls: a recording's starts are in whole microseconds, too rough to nest by. */
static void offer_calls(Gatherer *gatherer, const Calls *calls) {
    const Selection *selection = gatherer->selection;
    const long double part = calls_part(selection, calls);
    if (part <= 0 || !selection_has_thread(selection, calls->thread) ||
        AT(selection->profile->operations, ProfileOperation, calls->operation)->parent)
        return;
    if (!(calls->flags & CALLS_EXACTLY_PLACED)) {
        gatherer->result.unplaced_calls += part * calls->count;
        gatherer->result.unplaced_calls_s += (double)part * calls->seconds;
        return;
    }
    const int64_t start_ns = export_ns(fmax(calls->start_s, selection->query->start_s));
    offer(gatherer, (Slice){.start_ns = start_ns,
                            .end_ns = start_ns + export_ns((double)part * calls->seconds),
                            .flops = (uint64_t)roundl(part * calls->flops),
                            .bytes = (uint64_t)roundl(part * calls->bytes),
                            .thread = calls->thread,
                            .subject = calls->operation,
                            .kind = TRACK_CALLS,
                            .is_cut = part < 1});
}

static void close_frames(Gatherer *gatherer, uint32_t kept, double end_s) {
    for (uint32_t depth = kept; depth < gatherer->open->len; depth++) {
        Slice slice = *AT(gatherer->open, Slice, depth);
        slice.end_ns = export_ns(end_s);
        offer(gatherer, slice);
    }
    g_array_set_size(gatherer->open, kept);
}

static void enter_path(Gatherer *gatherer, const Selection *one, const Path *path, double time_s) {
    GArray *open = gatherer->open;
    uint32_t depth = 0;
    while (depth < MIN(open->len, path->frame_count) &&
           selection_key(one, AT(open, Slice, depth)->subject) ==
               selection_key(one, path_frame(one, path, depth)))
        depth++;
    close_frames(gatherer, depth, time_s);
    for (; depth < path->frame_count; depth++) {
        const Slice slice = {.start_ns = export_ns(time_s),
                             .thread = *AT(one->threads, uint32_t, 0),
                             .subject = path_frame(one, path, depth),
                             .depth = depth,
                             .kind = TRACK_SAMPLES};
        g_array_append_val(open, slice);
    }
}

static int earlier_first(gconstpointer a, gconstpointer b, gpointer samples) {
    const double left = AT((GArray *)samples, Sample, ((const Visit *)a)->sample)->time_s;
    const double right = AT((GArray *)samples, Sample, ((const Visit *)b)->sample)->time_s;
    return (left > right) - (left < right);
}

/* A sample's seconds are a share of a clock's, and not the time since the last one. They are laid
   end to end, so that totals are the report's, with a gap wherever that falls too far behind. */
static void offer_samples(Gatherer *gatherer, uint32_t thread) {
    const double greatest_lead_s = 0.01;
    Profile *profile = gatherer->selection->profile;
    Query query = *gatherer->selection->query;
    query.keeps_visits = true;
    g_autoptr(GArray) threads = g_array_append_val(ARRAY_OF(uint32_t), thread);
    g_autoptr(Selection) one = selection_new(profile, &query, threads);
    g_array_sort_with_data(one->visits, earlier_first, profile->samples);
    Slices *result = &gatherer->result;
    double time_s = -INFINITY;
    for (unsigned i = 0; i < one->visits->len; i++) {
        const Visit *visit = AT(one->visits, Visit, i);
        const Sample *sample = AT(profile->samples, Sample, visit->sample);
        if (!sample_is_dated(sample)) {
            result->unplaced_samples_s += visit->seconds;
            continue;
        }
        const double own_start_s = fmax(sample_start_s(sample), query.start_s);
        if (own_start_s - time_s > greatest_lead_s) {
            close_frames(gatherer, 0, time_s);
            time_s = own_start_s;
        }
        result->latest_sample_s = fmax(result->latest_sample_s, time_s - own_start_s);
        enter_path(gatherer, one, AT(one->paths, Path, visit->path), time_s);
        time_s += visit->seconds;
    }
    close_frames(gatherer, 0, time_s);
}

Slices slices_gather(const Selection *selection, const SliceOptions *options) {
    g_autoptr(GArray) open = ARRAY_OF(Slice);
    Gatherer gatherer = {selection, options, {.slices = ARRAY_OF(Slice)}, open};
    const Profile *profile = selection->profile;
    if (!options->omits[TRACK_REGIONS] || !options->omits[TRACK_ADDED])
        trace_walk(selection, offer_region, &gatherer);
    for (unsigned i = 0; !options->omits[TRACK_CALLS] && i < profile->calls->len; i++)
        offer_calls(&gatherer, AT(profile->calls, Calls, i));
    for (unsigned i = 0; !options->omits[TRACK_SAMPLES] && i < selection->threads->len; i++) {
        const uint32_t thread = *AT(selection->threads, uint32_t, i);
        if (!profile_process_of(profile, thread)->is_unsampled) offer_samples(&gatherer, thread);
    }
    keep_longest(&gatherer);
    return gatherer.result;
}

void slices_clear(Slices *slices) {
    g_array_unref(slices->slices);
}
