#include "model/code/lines.h"

Lines *lines_new(const Selection *whole, const RowOptions *options) {
    Lines *lines = g_new(Lines, 1);
    lines->query = *whole->query;
    lines->query.by_line = true;
    lines->query.by_address = false;
    lines->selection = selection_new(whole->profile, &lines->query, whole->threads);
    RowOptions own = *options;
    own.layout = LAYOUT_LINES;
    /* A library's time is told among the parts of the lines that call it, if there are any. */
    own.only_own_code = own.min_share > 0 && !own.function && !own.file && !whole->query->keep;
    lines->rows = rows_build(lines->selection, &own);
    if (own.only_own_code && lines->rows.rows->len == 0) {
        rows_clear(&lines->rows);
        own.only_own_code = false;
        lines->rows = rows_build(lines->selection, &own);
    }
    lines->omits_libraries = own.only_own_code;
    lines->facts = line_facts_build(lines->selection);
    lines->works = line_works_new(lines->selection, LINES_OF_FUNCTIONS);
    return lines;
}

void lines_free(Lines *lines) {
    line_works_free(lines->works);
    g_hash_table_unref(lines->facts);
    rows_clear(&lines->rows);
    selection_free(lines->selection);
    g_free(lines);
}

LineWork lines_work(const Lines *lines, const Row *row) {
    if (lines_place(lines, row)->line) return line_work_at(lines->works, lines_place(lines, row));
    return (LineWork){.total = {row->total.measured.flops, row->total.measured.bytes},
                      .self = {row->self.measured.flops, row->self.measured.bytes},
                      .calls = row->total};
}

typedef enum {
    FAULT_NO_LINES,
    FAULT_NOT_FOUND,
    FAULT_LEFT_OUT,
    FAULT_TOO_LARGE,
    FAULT_UNVERIFIED,
    FAULT_NONE
} Fault;

static Fault fault_of(const Profile *profile, uint32_t location, const char **name) {
    const ProfileModule *module = profile_module_at(profile, location);
    const ProfileFile *file =
        AT(profile->files, ProfileFile, profile_place_of(profile, location)->file);
    *name = module->has_debug_info ? file->path : module->name;
    if (!*module->path || module_is_library(module) || file->is_library ||
        (module->is_generated && file->path[0] != '/'))
        return FAULT_NONE;
    if (!module->has_debug_info) return FAULT_NO_LINES;
    if (file->is_unverified) return FAULT_UNVERIFIED;
    return file->status == SOURCE_NOT_FOUND   ? FAULT_NOT_FOUND
           : file->status == SOURCE_LEFT_OUT  ? FAULT_LEFT_OUT
           : file->status == SOURCE_TOO_LARGE ? FAULT_TOO_LARGE
                                              : FAULT_NONE;
}

void lines_add_warnings(const Selection *selection, GPtrArray *warnings) {
    static const char *const sentences[FAULT_NONE][2] = {
        [FAULT_NO_LINES] = {"There is no line information in ",
                            ". Compile with -g, which does not slow the code, and do not strip; "
                            "for a packaged program, install its debug package. Then run again."},
        [FAULT_NOT_FOUND] = {"The run did not find the source of ",
                             ". Say where it is with --source-map OLD=NEW."},
        [FAULT_LEFT_OUT] = {"The recording was made without the source of ",
                            ". Say where it is with --source-map OLD=NEW."},
        [FAULT_TOO_LARGE] = {"Source files over 8 MiB are not recorded: ", "."},
        [FAULT_UNVERIFIED] = {"The text of ",
                              " was read just now, and may not be what was compiled."}};
    const char *first[FAULT_NONE] = {0};
    unsigned count[FAULT_NONE] = {0};
    g_autoptr(GHashTable) seen = number_table_new(NULL);
    for (unsigned i = 0; i < selection->frames->len; i++) {
        const char *name = NULL;
        const Fault fault =
            fault_of(selection->profile, *AT(selection->frames, uint32_t, i), &name);
        if (fault != FAULT_NONE && g_hash_table_add(seen, (gpointer)name) && !count[fault]++)
            first[fault] = name;
    }
    for (Fault fault = 0; fault < FAULT_NONE; fault++) {
        g_autofree char *others =
            count[fault] > 1 ? g_strdup_printf(" and %u more", count[fault] - 1) : g_strdup("");
        if (count[fault])
            g_ptr_array_add(warnings, g_strconcat(sentences[fault][0], first[fault], others,
                                                  sentences[fault][1], NULL));
    }
}
