#include "present/export/export.h"

#include "present/wording/phrases.h"

#include <math.h>
#include <string.h>

typedef struct {
    GTree *lines;      /* stack text -> seconds */
    GHashTable *names; /* key -> frame text */
} Folding;

/* The format cannot quote its separator. */
static char *frame_text(char *name) {
    char *text = g_strdelimit(printable(name), ";", ':');
    g_free(name);
    return text;
}

static const char *location_text(Folding *folding, const Selection *selection, uint32_t location) {
    gpointer key = KEY(selection_key(selection, location));
    char *text = g_hash_table_lookup(folding->names, key);
    if (!text)
        g_hash_table_insert(folding->names, key,
                            text = frame_text(describe_location(selection, location)));
    return text;
}

static void fold_part(const Report *report, const Selection *selection, int64_t thread,
                      void *context) {
    (void)report;
    Folding *folding = context;
    g_autofree char *root =
        thread < 0 ? NULL : frame_text(describe_thread(selection->profile, (uint32_t)thread));
    g_autoptr(GString) line = g_string_new("");
    for (unsigned i = 0; i < selection->paths->len; i++) {
        const Path *path = AT(selection->paths, Path, i);
        g_string_assign(line, root ? root : "");
        for (uint32_t depth = 0; depth < path->frame_count; depth++) {
            if (depth || root) g_string_append_c(line, ';');
            g_string_append(line,
                            location_text(folding, selection, path_frame(selection, path, depth)));
        }
        double *seconds = g_tree_lookup(folding->lines, line->str);
        if (!seconds)
            g_tree_insert(folding->lines, g_strdup(line->str), seconds = g_new0(double, 1));
        *seconds += path->tally.seconds;
    }
}

static gboolean write_line(gpointer stack, gpointer seconds, gpointer file) {
    const double microseconds = round(*(const double *)seconds * 1e6);
    if (microseconds > 0) fprintf(file, "%s %.0f\n", (const char *)stack, microseconds);
    return false;
}

static int compare_text(gconstpointer a, gconstpointer b, gpointer unused) {
    (void)unused;
    return strcmp(a, b);
}

bool folded_export(const Report *report, FILE *file, GError **error) {
    (void)error;
    g_autoptr(GTree) lines = g_tree_new_full(compare_text, NULL, g_free, g_free);
    g_autoptr(GHashTable) names = number_table_new(g_free);
    Folding folding = {lines, names};
    for_each_part(report, fold_part, &folding);
    g_tree_foreach(lines, write_line, file);
    return true;
}
