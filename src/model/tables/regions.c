#include "model/tables/regions.h"

#include "model/select/periods.h"
#include "model/select/trace.h"

#include <math.h>
#include <string.h>

/* A region should last this many times its markers' cost, or its file's resolution. */
enum { MEASURABLE_FACTOR = 10 };

typedef struct {
    const Selection *selection;
    const ProcessRegions *regions; /* of the process in hand */
    GArray *rows;                  /* each after its parent */
    GHashTable *row_at;            /* region -> row + 1 */
} Builder;

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_REGION_DEPTH deep
static int32_t row_index(Builder *builder, uint32_t region) {
    if (!region || !selection_has_region(builder->selection, region)) return -1;
    const int32_t known = (int32_t)(uintptr_t)g_hash_table_lookup(builder->row_at, KEY(region));
    if (known) return known - 1;
    const RegionRow row = {
        .region = region,
        .parent =
            row_index(builder, profile_region_at(builder->selection->profile, region)->parent)};
    g_array_append_val(builder->rows, row);
    g_hash_table_insert(builder->row_at, KEY(region), KEY(builder->rows->len));
    return (int32_t)builder->rows->len - 1;
}

static RegionRow *add(Builder *builder, uint32_t region, const RegionTotals *more) {
    const int32_t index = row_index(builder, region);
    RegionRow *row = AT(builder->rows, RegionRow, index);
    region_totals_add(&row->totals, more);
    const ProcessRegions *regions = builder->regions;
    if (profile_region_at(builder->selection->profile, region)->kind == REGION_TIMED) {
        row->markers_s += (double)more->calls * regions->pair_s;
        row->shortest_measurable_s =
            fmax(row->shortest_measurable_s,
                 MEASURABLE_FACTOR * fmax(regions->pair_s, regions->floor_s));
    }
    return row;
}

static void add_interval(const Interval *interval, void *builder) {
    const RegionTotals totals = interval_totals(interval);
    add(builder, interval->region, &totals)->is_cut |= interval->is_cut;
}

static void add_period(Builder *builder, const RegionPeriod *period, double part) {
    if (part <= 0) return;
    RegionTotals totals = period->totals;
    totals.calls *= part;
    totals.flops *= part;
    totals.bytes *= part;
    totals.seconds *= part;
    add(builder, period->region, &totals)->is_cut |= part < 1;
}

static void add_process(Builder *builder, uint32_t index) {
    const ProfileProcess *process =
        AT(builder->selection->profile->processes, ProfileProcess, index);
    const ProcessRegions *regions = builder->regions = process->regions;
    if (!regions) return;
    if (regions->trace == TRACE_WHOLE && query_has_window(builder->selection->query)) {
        trace_walk_process(builder->selection, index, add_interval, builder);
        return;
    }
    g_autofree double *parts = period_parts(builder->selection, process);
    for (unsigned i = 0; i < regions->periods->len; i++)
        add_period(builder, AT(regions->periods, RegionPeriod, i), parts[i]);
}

/* Until now `markers_s` has been the cost of a row's own markers, which falls on its parent. Added
   regions run beside their parent, so they take nothing from it. */
static void settle_parents(const Profile *profile, GArray *rows) {
    g_autofree double *inside_s = g_new0(double, rows->len + 1);
    for (unsigned i = rows->len; i-- > 0;) {
        RegionRow *row = AT(rows, RegionRow, i);
        const double own_markers_s = row->markers_s;
        row->markers_s = inside_s[i];
        row->self_s = fmax(row->self_s + row->totals.seconds, 0);
        if (row->parent < 0 || profile_region_at(profile, row->region)->kind != REGION_TIMED)
            continue;
        AT(rows, RegionRow, row->parent)->self_s -= row->totals.seconds;
        inside_s[row->parent] += own_markers_s + inside_s[i];
    }
}

static int compare_siblings(gconstpointer a, gconstpointer b) {
    const RegionRow *left = *(RegionRow *const *)a;
    const RegionRow *right = *(RegionRow *const *)b;
    if (left->totals.seconds != right->totals.seconds)
        return left->totals.seconds < right->totals.seconds ? 1 : -1;
    return (left > right) - (left < right);
}

static GArray *in_tree_order(GArray *rows) {
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_autofree uint32_t *sizes = g_new0(uint32_t, rows->len + 1); /* of each subtree */
    for (unsigned i = rows->len; i-- > 0;) {
        RegionRow *row = AT(rows, RegionRow, i);
        g_ptr_array_add(sorted, row);
        sizes[i]++;
        if (row->parent >= 0) sizes[row->parent] += sizes[i];
    }
    g_ptr_array_sort(sorted, compare_siblings);
    /* Each row's offset from its parent, after its longer siblings' subtrees. */
    g_autofree uint32_t *places = g_new0(uint32_t, rows->len + 1);
    g_autofree uint32_t *taken = g_new0(uint32_t, rows->len + 1);
    for (unsigned i = 0; i < sorted->len; i++) {
        const RegionRow *row = sorted->pdata[i];
        const ptrdiff_t index = row - AT(rows, RegionRow, 0);
        places[index] = taken[row->parent + 1];
        taken[row->parent + 1] += sizes[index];
    }
    GArray *ordered = g_array_set_size(ARRAY_OF(RegionRow), rows->len);
    for (unsigned i = 0; i < rows->len; i++) {
        RegionRow row = *AT(rows, RegionRow, i);
        if (row.parent >= 0) {
            row.parent = (int32_t)places[row.parent];
            row.depth = AT(ordered, RegionRow, row.parent)->depth + 1;
            places[i] += (uint32_t)row.parent + 1;
        }
        *AT(ordered, RegionRow, places[i]) = row;
    }
    return ordered;
}

GArray *region_rows_build(const Selection *selection) {
    g_autoptr(GArray) rows = ARRAY_OF(RegionRow);
    g_autoptr(GHashTable) row_at = number_table_new(NULL);
    Builder builder = {selection, NULL, rows, row_at};
    for (unsigned i = 0; i < selection->processes->len; i++)
        add_process(&builder, *AT(selection->processes, uint32_t, i));
    for (unsigned i = 0; query_has_window(selection->query) && i < rows->len; i++)
        AT(rows, RegionRow, i)->is_cut |= AT(rows, RegionRow, i)->totals.calls == 0;
    settle_parents(selection->profile, rows);
    return in_tree_order(rows);
}

double region_flops_per_s(const RegionTotals *totals) {
    return totals->seconds > 0 ? (double)totals->flops / totals->seconds : 0;
}

double region_bytes_per_s(const RegionTotals *totals) {
    return totals->seconds > 0 ? (double)totals->bytes / totals->seconds : 0;
}

bool region_row_is_too_short(const RegionRow *row) {
    return row->totals.seconds < (double)row->totals.calls * row->shortest_measurable_s;
}

bool region_row_is_in_namesake(const Profile *profile, const GArray *rows, const RegionRow *row) {
    const char *title = profile_region_at(profile, row->region)->title;
    while (row->parent >= 0) {
        row = AT(rows, RegionRow, row->parent);
        if (profile_region_at(profile, row->region)->title == title) return true;
    }
    return false;
}

bool region_row_is_inflated(const RegionRow *row) {
    return MEASURABLE_FACTOR * row->markers_s > row->totals.seconds && row->totals.calls > 0;
}

double regions_marker_cost_s(const Selection *selection) {
    double dearest = 0;
    for (unsigned i = 0; i < selection->processes->len; i++) {
        const ProcessRegions *regions = selection_process(selection, i)->regions;
        if (regions) dearest = fmax(dearest, regions->pair_s);
    }
    return dearest;
}

static int compare_counters(gconstpointer a, gconstpointer b) {
    const ProfileCounter *left = a;
    const ProfileCounter *right = b;
    const int order = strcmp(left->group, right->group);
    return order ? order : strcmp(left->name, right->name);
}

static void append_counter(gpointer key, gpointer counter, gpointer counters) {
    (void)key;
    g_array_append_vals(counters, counter, 1);
}

GArray *counters_build(const Selection *selection) {
    GArray *counters = ARRAY_OF(ProfileCounter);
    for (unsigned i = 0; i < selection->processes->len; i++) {
        const ProcessRegions *regions = selection_process(selection, i)->regions;
        if (regions) g_hash_table_foreach(regions->counters, append_counter, counters);
    }
    g_array_sort(counters, compare_counters);
    unsigned kept = 0;
    for (unsigned i = 0; i < counters->len; i++) {
        const ProfileCounter counter = *AT(counters, ProfileCounter, i);
        ProfileCounter *last = kept ? AT(counters, ProfileCounter, kept - 1) : NULL;
        if (last && compare_counters(last, &counter) == 0) {
            last->integer = (int64_t)((uint64_t)last->integer + (uint64_t)counter.integer);
            last->real += counter.real;
        } else {
            *AT(counters, ProfileCounter, kept++) = counter;
        }
    }
    return g_array_set_size(counters, kept);
}

static void stand_in_on_thread(Profile *profile, const Query *query, uint32_t index) {
    g_autoptr(GArray) one = g_array_append_val(ARRAY_OF(uint32_t), index);
    g_autoptr(Selection) selection = selection_new(profile, query, one);
    g_autoptr(GArray) rows = region_rows_build(selection);
    g_autofree uint32_t *stacks = g_new0(uint32_t, rows->len + 1);
    ProfileThread *thread = AT(profile->threads, ProfileThread, index);
    thread->first_sample = profile->samples->len;
    for (unsigned i = 0; i < rows->len; i++) {
        const RegionRow *row = AT(rows, RegionRow, i);
        const ProfileRegion *region = profile_region_at(profile, row->region);
        if (region->kind != REGION_TIMED) continue;
        stacks[i + 1] =
            profile_stack(profile, stacks[row->parent + 1], profile_marker(profile, region->title));
        const Sample sample = {.wall_s = row->self_s,
                               .stack = stacks[i + 1],
                               .region = row->region,
                               .flags = SAMPLE_OF_REGION};
        g_array_append_val(profile->samples, sample);
    }
    thread->sample_count = profile->samples->len - thread->first_sample;
}

void regions_stand_in_for_samples(Profile *profile, const Query *query) {
    Query window = query_everything();
    window.start_s = query->start_s;
    window.end_s = query->end_s;
    window.whole_regions = query->whole_regions;
    for (uint32_t i = 0; i < profile->threads->len; i++)
        if (profile_process_of(profile, i)->is_unsampled) stand_in_on_thread(profile, &window, i);
}
