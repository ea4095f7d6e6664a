#include "model/code/file_lines.h"

#include "model/core/source.h"

typedef struct {
    const Profile *profile;
    GPtrArray *files;
    FileLines **of_file;  /* NULL for a file that is not wanted */
    GHashTable *total_at; /* a FileLines' file and a line -> index + 1 */
    uint32_t *last_lines; /* of each function, if it is wanted */
} Builder;

static void file_lines_free(void *pointer) {
    g_array_unref(((FileLines *)pointer)->totals);
    g_array_unref(((FileLines *)pointer)->spans);
    g_free(pointer);
}

/* Two modules share a file if they found the same text at the same path. */
static void choose_files(Builder *builder, const char *pattern) {
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 1; i < builder->profile->files->len; i++) {
        const ProfileFile *file = AT(builder->profile->files, ProfileFile, i);
        if (pattern && !source_file_matches(file, pattern)) continue;
        g_autofree char *identity = g_strconcat(file->checksum, " ", file->path, NULL);
        builder->of_file[i] = g_hash_table_lookup(known, identity);
        if (builder->of_file[i]) continue;
        builder->of_file[i] =
            copy_of(&(FileLines){i, 0, ARRAY_OF(LineTotal), ARRAY_OF(Range)}, sizeof(FileLines));
        g_ptr_array_add(builder->files, builder->of_file[i]);
        g_hash_table_insert(known, g_steal_pointer(&identity), builder->of_file[i]);
    }
}

static void choose_functions(Builder *builder, const char *pattern) {
    const Profile *profile = builder->profile;
    for (unsigned i = 0; i < profile->functions->len; i++)
        builder->last_lines[i] =
            !pattern || function_matches(pattern, profile_function_name(profile, (int32_t)i));
    for (uint32_t i = 1; i < profile->places->len; i++) {
        const ProfilePlace *place = profile_place_at(profile, i);
        if (place->function != NO_FUNCTION && builder->last_lines[place->function] &&
            place->file == AT(profile->functions, ProfileFunction, place->function)->file)
            builder->last_lines[place->function] =
                MAX(builder->last_lines[place->function], place->line);
    }
    for (unsigned i = 0; pattern && i < profile->functions->len; i++) {
        const ProfileFunction *function = AT(profile->functions, ProfileFunction, i);
        const Range span = {function->line, (uint64_t)builder->last_lines[i] + 1};
        if (span.start && span.end > span.start && builder->of_file[function->file])
            g_array_append_val(builder->of_file[function->file]->spans, span);
    }
}

static void add_frame(Builder *builder, const ProfilePlace *place, const Path *path,
                      uint32_t path_index, bool is_leaf) {
    FileLines *file = builder->of_file[place->file];
    if (!file || !place->line || place->function == NO_FUNCTION ||
        !builder->last_lines[place->function])
        return;
    gpointer key = pair_key(file->file, place->line);
    uintptr_t number = (uintptr_t)g_hash_table_lookup(builder->total_at, key);
    if (!number) {
        number = g_array_append_vals(file->totals, &(LineTotal){.line = place->line}, 1)->len;
        g_hash_table_insert(builder->total_at, key, KEY(number));
    }
    LineTotal *times = AT(file->totals, LineTotal, number - 1);
    if (times->last_path != path_index + 1) tally_add(&times->total, &path->tally);
    times->last_path = path_index + 1;
    if (!is_leaf) return;
    tally_add(&times->self, &path->tally);
    file->self_s += path->tally.seconds;
}

static int compare_files(const void *a, const void *b) {
    const double left = (*(FileLines *const *)a)->self_s;
    const double right = (*(FileLines *const *)b)->self_s;
    return (left < right) - (left > right);
}

GPtrArray *file_lines_build(const Selection *selection, const char *function_pattern,
                            const char *file_pattern) {
    const Profile *profile = selection->profile;
    g_autofree FileLines **of_file = g_new0(FileLines *, profile->files->len);
    g_autofree uint32_t *last_lines = g_new0(uint32_t, profile->functions->len + 1);
    g_autoptr(GHashTable) total_at = number_table_new(NULL);
    Builder builder = {profile, g_ptr_array_new_with_free_func(file_lines_free), of_file, total_at,
                       last_lines};
    choose_files(&builder, file_pattern);
    choose_functions(&builder, function_pattern);
    for (uint32_t i = 0; i < selection->paths->len; i++) {
        const Path *path = AT(selection->paths, Path, i);
        for (uint32_t depth = 0; depth < path->frame_count; depth++)
            add_frame(&builder, profile_place_of(profile, path_frame(selection, path, depth)), path,
                      i, depth + 1 == path->frame_count);
    }
    for (unsigned i = builder.files->len; i-- > 0;) {
        FileLines *file = builder.files->pdata[i];
        sort_by_address(file->totals);
        sort_by_address(file->spans);
        if (file->totals->len == 0) g_ptr_array_remove_index(builder.files, i);
    }
    g_ptr_array_sort(builder.files, compare_files);
    return builder.files;
}
