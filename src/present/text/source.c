/* The source view: a function or file, with shares beside its lines. */
#include "model/core/source.h"
#include "model/code/file_lines.h"
#include "present/json/json.h"
#include "present/text/views.h"
#include "present/wording/figures.h"
#include "present/wording/line_phrases.h"
#include "present/wording/phrases.h"
#include "present/wording/work_phrases.h"

enum { CONTEXT_LINES = 3 };

/* The Ranges of lines to show, sorted by their starts: the whole function or file that was named,
   or else the hot lines and their neighbours. */
static GArray *shown_spans(const Report *report, const Selection *selection,
                           const FileLines *lines) {
    const ProfileFile *file = AT(selection->profile->files, ProfileFile, lines->file);
    const bool is_named = report->rows.function || report->rows.file;
    GArray *spans = array_copy(lines->spans);
    if (report->rows.file && !report->rows.function)
        g_array_append_vals(spans, &(Range){1, (uint64_t)file->line_count + 1}, 1);
    for (unsigned i = 0; i < lines->totals->len; i++) {
        const LineTotal *times = AT(lines->totals, LineTotal, i);
        const uint64_t context = !is_named && times->line <= file->line_count ? CONTEXT_LINES : 0;
        const Range span = {MAX(times->line, context + 1) - context, times->line + context + 1};
        const bool is_hot =
            times->total.seconds >= report->rows.min_share * selection->population.tally.seconds;
        if (is_named || (is_hot && file->lines)) g_array_append_val(spans, span);
    }
    sort_by_address(spans);
    return spans;
}

typedef struct {
    const Selection *selection;
    int64_t thread;
    ProfilePlace place;
    const LineTotal *times; /* or NULL */
    bool starts_file, follows_gap;
    const LineWorks *works;
} ShownLine;

typedef void ShowLine(const ShownLine *line, void *context);

static void for_each_line(const Report *report, const Selection *selection, int64_t thread,
                          ShowLine *show, void *context) {
    g_autoptr(GPtrArray) files =
        file_lines_build(selection, report->rows.function, report->rows.file);
    Query query = *selection->query;
    query.by_line = true;
    g_autoptr(Selection) by_line =
        selection->counting && !selection->by_loop
            ? selection_new(selection->profile, &query, selection->threads)
            : NULL;
    g_autoptr(LineWorks) works = line_works_new(by_line ? by_line : selection, LINES_OF_FILES);
    for (unsigned f = 0; f < files->len; f++) {
        const FileLines *file = files->pdata[f];
        const uint32_t line_count =
            AT(selection->profile->files, ProfileFile, file->file)->line_count;
        g_autoptr(GArray) spans = shown_spans(report, selection, file);
        uint64_t shown = 0;
        for (unsigned i = 0; i < spans->len; i++) {
            const Range span = *AT(spans, Range, i);
            const uint64_t end = MIN(span.end, MAX(line_count, span.start) + 1);
            for (uint64_t line = MAX(span.start, shown + 1); line < end; line++) {
                const unsigned count = count_up_to(file->totals, line);
                const LineTotal *times =
                    count && AT(file->totals, LineTotal, count - 1)->line == line
                        ? AT(file->totals, LineTotal, count - 1)
                        : NULL;
                if (!times && line > line_count) continue;
                show(&(ShownLine){selection,
                                  thread,
                                  {.file = file->file, .line = (uint32_t)line},
                                  times,
                                  !shown,
                                  shown && line > shown + 1,
                                  works},
                     context);
                shown = line;
            }
        }
    }
}

static void print_line(const ShownLine *line, void *context) {
    Terminal *terminal = context;
    const Profile *profile = line->selection->profile;
    const bool shows_flops = selection_has_arithmetic(line->selection);
    if (line->starts_file) {
        terminal_end_line(terminal);
        const char *path = AT(profile->files, ProfileFile, line->place.file)->path;
        terminal_print(terminal, STYLE_DIM, "%7s%*s%*s%s ", "total", SHARE_COLUMNS, "self",
                       SHARE_COLUMNS - 7, "", shows_flops ? "    flops" : "");
        terminal_cell(terminal, STYLE_BOLD, path, MIN(text_columns(path), terminal_room(terminal)));
        terminal_end_line(terminal);
    } else if (line->follows_gap) {
        terminal_print(terminal, STYLE_DIM, "%*s┆",
                       2 * SHARE_COLUMNS + 6 + (shows_flops ? FIGURE_COLUMNS : 0), "");
        terminal_end_line(terminal);
    }
    print_share_or_blank(terminal, line->times ? &line->times->total : NULL,
                         &line->selection->population);
    print_share_or_blank(terminal, line->times ? &line->times->self : NULL,
                         &line->selection->population);
    if (shows_flops)
        print_measured_amount(terminal, line_work_at(line->works, &line->place).total.flops, "");
    terminal_print(terminal, STYLE_DIM, "%5u │ ", line->place.line);
    print_source(terminal, STYLE_PLAIN, profile, &line->place, false);
    terminal_end_line(terminal);
}

static void print_part(const Report *report, const Selection *selection, int64_t thread,
                       void *terminal) {
    print_whole(terminal, selection, thread);
    for_each_line(report, selection, thread, print_line, terminal);
}

void source_print(const Report *report, Terminal *terminal) {
    print_lines_heading(terminal, report->selection);
    if (report->selection->paths->len) for_each_part(report, print_part, terminal);
    print_lines_warnings(terminal, report->selection);
}

static void add_line(const ShownLine *line, void *list) {
    const Profile *profile = line->selection->profile;
    const LineTotal none = {0};
    const LineTotal *times = line->times ? line->times : &none;
    json_t *object =
        json_pack("{so sI so sf sf}", "file",
                  json_text(AT(profile->files, ProfileFile, line->place.file)->path), "line",
                  (json_int_t)line->place.line, "text",
                  json_text(source_line_text(profile, line->place.file, line->place.line)),
                  "total_s", times->total.seconds, "self_s", times->self.seconds);
    json_add_share(object, "share", share_of(&times->total, &line->selection->population));
    json_add_share(object, "self_share", share_of(&times->self, &line->selection->population));
    const LineWork work = line_work_at(line->works, &line->place);
    json_add_line_work(object, line->selection, &work, &times->total, &times->self);
    json_add_thread(object, profile, line->thread);
    json_array_append_new(list, object);
}

static void add_part(const Report *report, const Selection *selection, int64_t thread, void *list) {
    for_each_line(report, selection, thread, add_line, list);
}

void source_add_json(const Report *report, json_t *rows) {
    for_each_part(report, add_part, rows);
}
