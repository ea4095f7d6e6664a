/* The samples of one kind of time, so that the page can add up any span of them. */
#include "present/page/page.h"

#include "present/json/json.h"
#include "present/wording/phrases.h"

#include <math.h>

enum { LEAST_BUDGET = 20000, BUDGET_PER_PATH = 2, UNITS_PER_ENTRY = 10000 };
enum { SECONDS, DRAWN, SQUARES, SAMPLES, UNSAMPLED, FLOPS, CPU, UNMEASURED, VARIANCE, SHARED };

static void add_visit(Stretches *entries, const Selection *selection, const WorkReader *reader,
                      const Sample *sample, Part part, int32_t node) {
    const Tally tally = selection_tally(selection, sample);
    const Measured work = selection->counting
                              ? work_of_sample(reader, sample, selection_part(selection, sample))
                              : (Measured){0};
    const double drawn = tally.drawn[STRATUM_RUNNING] + tally.drawn[STRATUM_BLOCKED];
    const double start_s = fmax(sample_start_s(sample), selection->query->start_s);
    stretches_add(
        entries,
        &(Stretch){part,
                   (uint32_t)node,
                   start_s,
                   fmax(fmin(sample->time_s, selection->query->end_s), start_s),
                   {tally.seconds, drawn, selection_squared_weight(selection, sample, &tally),
                    (double)tally.samples, tally.unsampled, work.flops, work.cpu_s,
                    work.unmeasured_s, work.own_variance, work.shared_error},
                   false});
}

static void add_visits(Stretches *entries, const Selection *selection, Part part, int32_t *nodes) {
    const Profile *profile = selection->profile;
    g_auto(WorkReader) reader = work_reader_new(profile);
    for (unsigned i = 0, next = 0; i < selection->threads->len; i++) {
        const uint32_t index = *AT(selection->threads, uint32_t, i);
        const ProfileThread *thread = AT(profile->threads, ProfileThread, index);
        work_reader_start(&reader, index);
        for (; next < selection->visits->len; next++) {
            const Visit *visit = AT(selection->visits, Visit, next);
            if (visit->sample - thread->first_sample >= thread->sample_count) break;
            add_visit(entries, selection, &reader, AT(profile->samples, Sample, visit->sample),
                      part, nodes[visit->path]);
        }
    }
}

static void set_state(Frames *frames, uint32_t marker, const char *state) {
    const int32_t function =
        frames_function(frames, AT(frames->profile->locations, ProfileLocation, marker)->function);
    json_object_set_new(json_array_get(frames->functions, (size_t)function), "state",
                        json_string(state));
}

/* A stack ends in a marker if the thread was not running its own code. */
static int32_t path_node(Frames *frames, const Selection *selection, const Path *path) {
    int32_t node = -1;
    for (uint32_t depth = 0; depth < path->frame_count; depth++)
        node = frames_node(frames, node, path_frame(selection, path, depth));
    const uint8_t state = path->activity.state;
    if (state == STATE_QUEUED && !path->activity.wait)
        set_state(frames, path_frame(selection, path, path->frame_count - 1), "unplaced");
    if (state != STATE_KERNEL && state != STATE_BLOCKED && !path->activity.wait) return node;
    g_autofree char *doing = describe_activity(
        frames->profile, (Activity){NO_FUNCTION, path->activity.wait, state, false});
    g_autofree char *name = g_strdup_printf("[%s]", doing);
    const uint32_t marker = profile_marker(frames->profile, name);
    set_state(frames, marker, state == STATE_KERNEL ? "kernel" : "blocked");
    return frames_node(frames, node, marker);
}

/* More digits would only make the page larger. */
static double to_five_digits(double value) {
    const double step = value >= 1e5 ? exp10(floor(log10(value)) - 4) : 1;
    return step * round(value / step);
}

static json_t *json_work(const GArray *all, double unit_s) {
    json_t *columns = columns_new(
        (const char *[]){"flops", "queued", "unmeasured", "own_error", "shared_error", NULL});
    for (unsigned i = 0; i < all->len; i++) {
        const double *sums = AT(all, Stretch, i)->sums;
        columns_add(columns,
                    (double[]){to_five_digits(sums[FLOPS]), (sums[SECONDS] - sums[CPU]) / unit_s,
                               sums[UNMEASURED] / unit_s, to_five_digits(sqrt(sums[VARIANCE])),
                               to_five_digits(sums[SHARED])});
    }
    return columns;
}

static json_t *json_entries(const Stretches *entries, bool has_work) {
    const GArray *all = entries->all;
    double total_s = 0;
    for (unsigned i = 0; i < all->len; i++) total_s += AT(all, Stretch, i)->sums[SECONDS];
    const double unit_s =
        total_s > 0 ? fmin(exp10(floor(log10(total_s / all->len / UNITS_PER_ENTRY))), 1e-6) : 1;
    json_t *columns =
        columns_new((const char *[]){"part", "node", "start", "slack", "seconds", "certain",
                                     "unsampled", "samples", "draws", NULL});
    double previous = 0;
    for (unsigned i = 0; i < all->len; i++) {
        const Stretch *entry = AT(all, Stretch, i);
        const double *sums = entry->sums;
        const double start = round(entry->start_s / unit_s);
        const double seconds = round(sums[SECONDS] / unit_s);
        const double draws = sums[SQUARES] > 0 ? sums[DRAWN] * sums[DRAWN] / sums[SQUARES] : 1;
        columns_add(columns, (double[]){entry->lane, entry->subject, start - previous,
                                        round((entry->end_s - entry->start_s) / unit_s) - seconds,
                                        seconds, (sums[SECONDS] - sums[DRAWN]) / unit_s,
                                        sums[UNSAMPLED] / unit_s, sums[SAMPLES], 100 * draws});
        previous = start;
    }
    return json_pack("{sf sf so so}", "unit_s", unit_s, "resolution_s", entries->resolution_s,
                     "entries", columns, "work", has_work ? json_work(all, unit_s) : json_null());
}

/* The user waits for a main thread, and its workers add nothing to that time. */
static void move_workers_out(const Profile *profile, GArray *threads[PART_COUNT]) {
    GArray *main_threads = threads[PART_MAIN];
    unsigned kept = 0;
    for (unsigned i = 0; i < main_threads->len; i++) {
        const uint32_t thread = *AT(main_threads, uint32_t, i);
        if (AT(profile->threads, ProfileThread, thread)->is_worker)
            g_array_append_val(threads[PART_OTHER_THREADS], thread);
        else
            *AT(main_threads, uint32_t, kept++) = thread;
    }
    g_array_set_size(main_threads, kept);
}

json_t *page_samples(Frames *frames, const Selection *whole, TimeKind time) {
    Query query = *whole->query;
    query.time = time;
    query.by_line = query.keeps_visits = true;
    query.by_address = query.hide_libraries = false;
    GArray *threads[PART_COUNT];
    overview_divide_threads(whole, threads);
    if (time == TIME_WALL && !query.threads) move_workers_out(whole->profile, threads);
    Selection *parts[PART_COUNT];
    unsigned paths = 0;
    for (Part part = 0; part < PART_COUNT; part++) {
        parts[part] = selection_new(whole->profile, &query, threads[part]);
        paths += parts[part]->paths->len;
        g_array_unref(threads[part]);
    }
    g_auto(Stretches) entries = stretches_new(MAX(LEAST_BUDGET, BUDGET_PER_PATH * paths));
    for (Part part = 0; part < PART_COUNT; part++) {
        g_autoptr(Selection) selection = parts[part];
        g_autofree int32_t *nodes = g_new(int32_t, selection->paths->len + 1);
        for (unsigned i = 0; i < selection->paths->len; i++)
            nodes[i] = path_node(frames, selection, AT(selection->paths, Path, i));
        add_visits(&entries, selection, part, nodes);
    }
    stretches_finish(&entries);
    return json_entries(&entries, selection_has_arithmetic(whole));
}
