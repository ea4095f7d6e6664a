/* Every view is the same walk. A row holds a cursor on one frame of each of its paths; the rows
   beneath it come from moving the cursors one frame, inwards for the tree and outwards for callers.
   Only rows that pass the limits are opened, and nothing recurses, so deep stacks are cheap. */
#include "model/select/rows.h"

#include "model/core/languages.h"
#include "model/core/source.h"

#include <math.h>
#include <string.h>

typedef struct {
    uint32_t path;
    uint32_t depth;
    bool began_at_leaf;
} Cursor;

typedef struct {
    Row row;
    GArray *cursors;
} Group;

typedef struct {
    const Selection *selection;
    const RowOptions *options;
    Rows result;
    GArray *groups;       /* the rows at one level */
    GHashTable *group_at; /* key -> index + 1 */
    GArray *pending;      /* Groups that passed, the next one last */
    const bool *wanted_files, *wanted_functions;
} Builder;

static void add_activity(GArray *activities, const Path *path) {
    for (unsigned i = 0; i < activities->len; i++) {
        ActivityTime *known = AT(activities, ActivityTime, i);
        if (memcmp(&known->activity, &path->activity, sizeof path->activity) != 0) continue;
        known->seconds += path->tally.seconds;
        return;
    }
    const ActivityTime added = {path->activity, path->tally.seconds};
    g_array_append_val(activities, added);
}

static void add_line(GArray *lines, const ProfilePlace *place, const Path *path) {
    if (!place->line) return;
    unsigned i = 0;
    while (i < lines->len && AT(lines, LineTime, i)->line != place->own) i++;
    if (i == lines->len) g_array_append_vals(lines, &(LineTime){place->own, 0}, 1);
    AT(lines, LineTime, i)->seconds += path->tally.seconds;
}

/* A runtime's own work belongs to the user's last line, whatever library functions lie between. */
static uint32_t frame_beneath(const Selection *selection, const Path *path, uint32_t depth) {
    const Profile *profile = selection->profile;
    const uint32_t leaf = path_frame(selection, path, path->frame_count - 1);
    bool is_last = function_is_runtime_work(profile_function_at(profile, leaf));
    for (uint32_t i = depth + 1; is_last && i + 1 < path->frame_count; i++)
        is_last = function_is_library(profile,
                                      profile_function_at(profile, path_frame(selection, path, i)));
    return is_last ? leaf : path_frame(selection, path, depth + 1);
}

static void add_part(GArray *parts, const Selection *selection, const Path *path, uint32_t depth) {
    Activity activity = path->activity;
    if (depth + 1 < path->frame_count) {
        const uint32_t callee = frame_beneath(selection, path, depth);
        activity.callee =
            (int32_t)AT(selection->profile->locations, ProfileLocation, callee)->function;
        activity.callee_is_inlined = profile_place_of(selection->profile, callee)->caller != 0;
    }
    if (activity.callee != NO_FUNCTION)
        activity = (Activity){activity.callee, 0, STATE_USER, activity.callee_is_inlined};
    unsigned i = 0;
    while (i < parts->len &&
           memcmp(&AT(parts, LinePart, i)->activity, &activity, sizeof activity) != 0)
        i++;
    if (i == parts->len) g_array_append_vals(parts, &(LinePart){.activity = activity}, 1);
    tally_add(&AT(parts, LinePart, i)->tally, &path->tally);
}

static void add_source(const Builder *builder, Row *row, const Path *path, uint32_t depth) {
    const Selection *selection = builder->selection;
    const Layout layout = builder->options->layout;
    const ProfilePlace *place =
        profile_place_of(selection->profile, path_frame(selection, path, depth));
    if (place->caller) row->inlined_s += path->tally.seconds;
    if (layout == LAYOUT_LINES) add_part(row->parts, selection, path, depth);
    if (layout == LAYOUT_TREE && depth > 0)
        add_line(row->lines,
                 profile_place_of(selection->profile, path_frame(selection, path, depth - 1)),
                 path);
    else if (layout != LAYOUT_TREE && (builder->result.rows->len || depth + 1 == path->frame_count))
        add_line(row->lines, place, path);
}

static void row_clear(Row *row) {
    g_array_unref(row->activities);
    g_array_unref(row->lines);
    g_array_unref(row->parts);
}

static void add_cursor(Builder *builder, Cursor cursor) {
    const Path *path = AT(builder->selection->paths, Path, cursor.path);
    const uint32_t location = path_frame(builder->selection, path, cursor.depth);
    gpointer key = KEY(selection_key(builder->selection, location));
    uintptr_t number = (uintptr_t)g_hash_table_lookup(builder->group_at, key);
    if (!number) {
        const Group added = {{.location = location,
                              .activities = ARRAY_OF(ActivityTime),
                              .lines = ARRAY_OF(LineTime),
                              .parts = ARRAY_OF(LinePart)},
                             ARRAY_OF(Cursor)};
        number = g_array_append_val(builder->groups, added)->len;
        g_hash_table_insert(builder->group_at, key, KEY(number));
    }
    Group *group = AT(builder->groups, Group, number - 1);
    /* A function that recurs counts once in each path. */
    if (group->cursors->len &&
        AT(group->cursors, Cursor, group->cursors->len - 1)->path == cursor.path)
        return;
    g_array_append_val(group->cursors, cursor);

    const bool is_leaf = cursor.depth == path->frame_count - 1;
    tally_add(&group->row.total, &path->tally);
    if (path->is_incomplete) group->row.incomplete_s += path->tally.seconds;
    if (is_leaf || cursor.began_at_leaf) tally_add(&group->row.self, &path->tally);
    if (is_leaf) add_activity(group->row.activities, path);
    add_source(builder, &group->row, path, cursor.depth);
}

static bool is_wanted(const Builder *builder, uint32_t location) {
    const Profile *profile = builder->selection->profile;
    return builder->wanted_files[profile_place_of(profile, location)->file] &&
           builder->wanted_functions[AT(profile->locations, ProfileLocation, location)->function];
}

static void add_top_cursors(Builder *builder, uint32_t path_index) {
    const Selection *selection = builder->selection;
    const Path *path = AT(selection->paths, Path, path_index);
    const bool is_tree = builder->options->layout == LAYOUT_TREE;
    for (uint32_t i = 0; i < path->frame_count; i++) {
        const uint32_t depth = is_tree ? i : path->frame_count - 1 - i;
        const uint32_t location = path_frame(selection, path, depth);
        if (!is_wanted(builder, location)) continue;
        /* Among lines, a function without any is listed only for its self time. */
        if (builder->options->layout == LAYOUT_LINES && i > 0 &&
            !profile_place_of(selection->profile, location)->line)
            continue;
        add_cursor(builder, (Cursor){path_index, depth, !is_tree && i == 0});
        if (is_tree) return;
    }
}

static int larger_first(double a, double b) {
    return (a < b) - (a > b);
}

static int compare_activities(const void *a, const void *b) {
    return larger_first(((const ActivityTime *)a)->seconds, ((const ActivityTime *)b)->seconds);
}

static int compare_lines(const void *a, const void *b) {
    return larger_first(((const LineTime *)a)->seconds, ((const LineTime *)b)->seconds);
}

static int compare_parts(const void *a, const void *b) {
    return larger_first(((const LinePart *)a)->tally.seconds, ((const LinePart *)b)->tally.seconds);
}

/* A folded worker adds only CPU time, so that must count towards a row's size too. */
static double self_share(const Selection *selection, const Row *row) {
    const Tally *whole = &selection->population.tally;
    const double share = whole->seconds > 0 ? row->self.seconds / whole->seconds : 0;
    return selection->query->folds_workers
               ? fmax(share, row->self.cpu_s / (whole->seconds + whole->cpu_s + 1e-9))
               : share;
}

typedef struct {
    const Selection *selection;
    const Profile *profile;
    Sort sort;
} Order;

static int compare_groups(const void *a, const void *b, void *context) {
    const Order *order = context;
    const Row *left = &((const Group *)a)->row;
    const Row *right = &((const Group *)b)->row;
    int result = order->sort == SORT_SELF ? larger_first(self_share(order->selection, left),
                                                         self_share(order->selection, right))
                                          : 0;
    if (!result && order->sort != SORT_NAME)
        result = larger_first(left->total.seconds, right->total.seconds);
    if (result) return result;
    result = strcmp(profile_function_at(order->profile, left->location)->name,
                    profile_function_at(order->profile, right->location)->name);
    return result ? result
                  : larger_first(profile_place_of(order->profile, right->location)->line,
                                 profile_place_of(order->profile, left->location)->line);
}

static bool passes(const Builder *builder, const Row *row, const Row *parent) {
    const RowOptions *options = builder->options;
    if (parent && options->max_levels && parent->depth + 1 >= options->max_levels) return false;
    if (!parent && options->function && options->layout != LAYOUT_LINES) return true;
    const bool is_marker =
        profile_function_at(builder->selection->profile, row->location)->module == 0;
    if (options->only_own_code &&
        function_is_library(builder->selection->profile,
                            profile_function_at(builder->selection->profile, row->location)))
        return false;
    const bool by_self = !parent && (options->by_self || options->layout == LAYOUT_CALLERS);
    if (!parent && !by_self && is_marker && row->incomplete_s > 0) return true;

    if (builder->selection->query->folds_workers && !options->min_samples)
        return row->self.seconds + row->self.cpu_s > 0 &&
               self_share(builder->selection, row) >= options->min_share;
    const Tally *measure = by_self ? &row->self : &row->total;
    const double floor = parent ? options->noise_floor * sqrt((double)parent->total.samples) : 0;
    return (measure->samples || measure->seconds > 0) && measure->samples >= options->min_samples &&
           measure->seconds >= options->min_share * builder->selection->population.tally.seconds &&
           measure->samples >= (uint64_t)floor;
}

/* Queues the groups that pass, and counts the others as omitted. */
static void close_level(Builder *builder, int32_t parent_index) {
    Row *parent = parent_index < 0 ? NULL : AT(builder->result.rows, Row, parent_index);
    const bool by_self = !parent && builder->options->layout != LAYOUT_TREE;
    Order order = {builder->selection, builder->selection->profile, builder->options->sort};
    if (order.sort == SORT_DEFAULT)
        order.sort = by_self && builder->options->layout != LAYOUT_LINES ? SORT_SELF : SORT_TOTAL;
    g_array_sort_with_data(builder->groups, compare_groups, &order);

    Omitted *omitted = parent ? &parent->omitted : &builder->result.omitted;
    for (unsigned i = builder->groups->len; i-- > 0;) {
        Group *group = AT(builder->groups, Group, i);
        group->row.parent = parent_index;
        group->row.depth = parent ? parent->depth + 1 : 0;
        const bool has_room =
            parent || !builder->options->max_rows || i < builder->options->max_rows;
        if (has_room && passes(builder, &group->row, parent)) {
            g_array_append_val(builder->pending, *group);
            continue;
        }
        const Tally *lost = by_self ? &group->row.self : &group->row.total;
        omitted->count += lost->seconds + lost->cpu_s > 0;
        tally_add(&omitted->tally, lost);
        row_clear(&group->row);
        g_array_unref(group->cursors);
    }
    g_array_set_size(builder->groups, 0);
    g_hash_table_remove_all(builder->group_at);
}

static void open_group(Builder *builder, Group group) {
    const Layout layout = builder->options->layout;
    g_array_sort(group.row.activities, compare_activities);
    g_array_sort(group.row.lines, compare_lines);
    g_array_sort(group.row.parts, compare_parts);
    g_array_append_val(builder->result.rows, group.row);
    for (unsigned i = 0; layout <= LAYOUT_CALLERS && i < group.cursors->len; i++) {
        Cursor cursor = *AT(group.cursors, Cursor, i);
        cursor.depth = layout == LAYOUT_TREE ? cursor.depth + 1 : cursor.depth - 1;
        if (cursor.depth < AT(builder->selection->paths, Path, cursor.path)->frame_count)
            add_cursor(builder, cursor);
    }
    g_array_unref(group.cursors);
    close_level(builder, (int32_t)builder->result.rows->len - 1);
}

Rows rows_build(const Selection *selection, const RowOptions *options) {
    g_autoptr(GArray) groups = ARRAY_OF(Group);
    g_autoptr(GArray) pending = ARRAY_OF(Group);
    g_autoptr(GHashTable) group_at = number_table_new(NULL);
    const GArray *functions = selection->profile->functions;
    g_autofree bool *wanted_functions = g_new(bool, functions->len + 1);
    for (unsigned i = 0; i < functions->len; i++)
        wanted_functions[i] =
            !options->function ||
            function_matches(options->function, AT(functions, ProfileFunction, i)->name);
    const GArray *files = selection->profile->files;
    g_autofree bool *wanted_files = g_new(bool, files->len);
    for (unsigned i = 0; i < files->len; i++)
        wanted_files[i] =
            !options->file || source_file_matches(AT(files, ProfileFile, i), options->file);
    Builder builder = {selection, options,      {.rows = ARRAY_OF(Row)}, groups, group_at,
                       pending,   wanted_files, wanted_functions};
    for (uint32_t i = 0; i < selection->paths->len; i++) add_top_cursors(&builder, i);
    close_level(&builder, -1);
    while (pending->len) {
        const Group next = *AT(pending, Group, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        open_group(&builder, next);
    }
    return builder.result;
}

void rows_clear(Rows *rows) {
    for (unsigned i = 0; i < rows->rows->len; i++) row_clear(AT(rows->rows, Row, i));
    g_array_unref(rows->rows);
}
