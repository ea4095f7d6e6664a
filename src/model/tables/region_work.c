#include "model/tables/region_work.h"

#include <math.h>

/* A textbook count may leave out the odd operation, or count one that the compiler saves. */
static const double far_factor = 1.5;

/* One thread's samples in one loop and region, while they served one region of another thread. */
typedef struct {
    uint32_t region, master_region, loop;
    Measured work;
} Group;

/* A loop's work is divided among its samples. Where a region has only a part of those, its real
   part of the work may be much less or much more. */
typedef struct {
    double least_flops, most_flops;
    unsigned last_group; /* a serial number */
} Bounds;

/* A region's part of one loop in one thread. */
typedef struct {
    double flops, squares; /* summed over samples */
} Part;

typedef struct {
    const Selection *selection;
    GArray *rows;
    int32_t *row_of; /* for each region: a row plus 1, or 0 */
    Bounds *bounds;  /* for each row */
    unsigned serial;
    WorkReader reader;
    /* Of the thread in hand: */
    GArray *groups;
    GHashTable *pair_ids, *group_ids;
    GHashTable *flops_at; /* row and loop -> Part */
} Builder;

static void add_sample(Builder *builder, const Sample *sample, bool is_selected) {
    const Selection *selection = builder->selection;
    const uint32_t region = is_selected ? sample->region : 0;
    const uint32_t served =
        sample->master_region && (is_selected || selection_has_thread(selection, sample->master))
            ? sample->master_region
            : 0;
    const double part = region || served ? selection_part(selection, sample) : 0;
    if (part <= 0 || sample->state == STATE_BLOCKED) return;
    uint64_t pair = 0;
    uint64_t number = 0;
    assign_id(builder->pair_ids, pair_key(region, served), &pair);
    if (assign_id(builder->group_ids, pair_key((uint32_t)pair, sample->loop), &number))
        g_array_append_vals(builder->groups, &(Group){region, served, .loop = sample->loop}, 1);
    const Measured work = work_of_sample(&builder->reader, sample, part);
    measured_add(&AT(builder->groups, Group, number - 1)->work, &work);
}

/* A worker's regions may be its master's too; each has the group once. */
static void add_to_nest(Builder *builder, const Group *group, uint32_t region) {
    for (; region; region = profile_region_at(builder->selection->profile, region)->parent) {
        const int32_t row = builder->row_of[region] - 1;
        if (row < 0 || builder->bounds[row].last_group == builder->serial) continue;
        builder->bounds[row].last_group = builder->serial;
        measured_add(&AT(builder->rows, RegionRow, row)->measured, &group->work);
        if (group->work.flops <= 0) continue;
        gpointer key = pair_key((uint32_t)row, group->loop);
        Part *part = g_hash_table_lookup(builder->flops_at, key);
        if (!part) g_hash_table_insert(builder->flops_at, key, part = g_new0(Part, 1));
        part->flops += group->work.flops;
        part->squares += pow(group->work.flops, 2) / fmax(group->work.samples, 1);
    }
}

static gboolean add_to_bounds(gpointer key, gpointer value, gpointer context) {
    const Builder *builder = context;
    const Part *part = value;
    const double flops = part->flops;
    const double all = fmax(work_reader_flops(&builder->reader, (uint32_t)(uintptr_t)key), flops);
    Bounds *bounds = &builder->bounds[(uintptr_t)key >> 32];
    bounds->least_flops += flops * flops / all;
    bounds->most_flops += all;
    AT(builder->rows, RegionRow, (uintptr_t)key >> 32)->split_variance +=
        part->squares * (1 - flops / all);
    return true;
}

static void add_thread(Builder *builder, uint32_t index) {
    const Profile *profile = builder->selection->profile;
    const ProfileThread *thread = AT(profile->threads, ProfileThread, index);
    const bool is_selected = selection_has_thread(builder->selection, index);
    if (!is_selected && !thread->is_worker) return;
    work_reader_start(&builder->reader, index);
    for (unsigned i = 0; i < thread->sample_count; i++)
        add_sample(builder, AT(profile->samples, Sample, thread->first_sample + i), is_selected);
    for (unsigned i = 0; i < builder->groups->len; i++) {
        const Group *group = AT(builder->groups, Group, i);
        builder->serial++;
        add_to_nest(builder, group, group->region);
        add_to_nest(builder, group, group->master_region);
    }
    g_hash_table_foreach_remove(builder->flops_at, add_to_bounds, builder);
    g_hash_table_remove_all(builder->pair_ids);
    g_hash_table_remove_all(builder->group_ids);
    g_array_set_size(builder->groups, 0);
}

/* Where no flop at all was seen, the arithmetic is of a kind or in a place that is not counted.
   Calls that never ended have work and no declaration. */
static bool is_misdeclared(const RegionRow *row, const Bounds *bounds) {
    const MeasuredRate *rate = &row->measured_rate;
    const double declared = (double)row->totals.flops;
    if (!rate->is_known || rate->flop_per_s <= 0 || declared <= 0 || row->totals.unfinished)
        return false;
    return declared * far_factor < bounds->least_flops * rate->low / rate->flop_per_s ||
           (!rate->is_lower_bound &&
            declared > far_factor * bounds->most_flops * rate->high / rate->flop_per_s);
}

GArray *region_rows_with_work(const Selection *selection) {
    const Profile *profile = selection->profile;
    GArray *rows = region_rows_build(selection);
    if (!selection->counting || !rows->len) return rows;
    g_autofree int32_t *row_of = g_new0(int32_t, profile->regions->len);
    g_autofree Bounds *bounds = g_new0(Bounds, rows->len);
    g_autoptr(GArray) groups = ARRAY_OF(Group);
    g_autoptr(GHashTable) pair_ids = number_table_new(NULL);
    g_autoptr(GHashTable) group_ids = number_table_new(NULL);
    g_autoptr(GHashTable) flops_at = number_table_new(g_free);
    Builder builder = {selection, rows,     row_of,    bounds,  0, work_reader_new(profile),
                       groups,    pair_ids, group_ids, flops_at};
    for (unsigned i = 0; i < rows->len; i++)
        row_of[AT(rows, RegionRow, i)->region] = (int32_t)i + 1;
    for (uint32_t i = 0; i < profile->threads->len; i++) add_thread(&builder, i);
    work_reader_clear(&builder.reader);
    for (unsigned i = 0; i < rows->len; i++) {
        RegionRow *row = AT(rows, RegionRow, i);
        row->measured_rate = measured_rate(&row->measured, &selection->population.tally.measured,
                                           row->totals.seconds);
        row->is_misdeclared = is_misdeclared(row, &bounds[i]);
    }
    return rows;
}
