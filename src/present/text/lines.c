/* The lines view: the hottest lines, each with where its time goes. */
#include "model/core/source.h"
#include "present/json/json.h"
#include "present/text/views.h"
#include "present/wording/line_phrases.h"
#include "present/wording/phrases.h"

enum { MOST_PARTS = 4, DETAIL_INDENT = 2 * SHARE_COLUMNS + 2 };

static char *describe_part(const Profile *profile, Activity activity) {
    g_autofree char *callee = brief_name(profile_function_name(profile, activity.callee));
    if (activity_is_runtime_work(profile, activity)) return describe_activity(profile, activity);
    if (*callee)
        return g_strconcat(activity.callee_is_inlined ? "inlined " : "calls ", callee, NULL);
    return activity.state == STATE_USER ? g_strdup("own instructions")
                                        : describe_activity(profile, activity);
}

static void print_detail(Terminal *terminal, const Lines *lines, const Tally *tally, Style style,
                         const char *text) {
    terminal_print(terminal, STYLE_PLAIN, "%*s", DETAIL_INDENT, "");
    print_share(terminal, share_of(tally, &lines->selection->population));
    terminal_print(terminal, style, " %s", text);
    terminal_end_line(terminal);
}

static void print_parts(Terminal *terminal, const Lines *lines, const Row *row) {
    const GArray *parts = row->parts;
    const Activity first = AT(parts, LinePart, 0)->activity;
    if (parts->len == 1 && first.callee == NO_FUNCTION &&
        (first.state == STATE_USER || first.state == STATE_WAITING))
        return;
    Tally rest = {0};
    for (unsigned i = 0; i < parts->len; i++) {
        const LinePart *part = AT(parts, LinePart, i);
        g_autofree char *text = describe_part(lines->selection->profile, part->activity);
        if (i < MOST_PARTS || parts->len == MOST_PARTS + 1)
            print_detail(terminal, lines, &part->tally, STYLE_PLAIN, text);
        else
            tally_add(&rest, &part->tally);
    }
    g_autofree char *more = g_strdup_printf("(%u more)", parts->len - MOST_PARTS);
    if (parts->len > MOST_PARTS + 1) print_detail(terminal, lines, &rest, STYLE_DIM, more);
}

static void print_facts(Terminal *terminal, const Lines *lines, const ProfilePlace *place) {
    const Profile *profile = lines->selection->profile;
    const LineFacts *facts = lines_facts(lines, place);
    g_autofree char *code = describe_code(facts);
    g_autofree char *label = g_strdup_printf("%*scode: ", DETAIL_INDENT + 2, "");
    if (*code) terminal_paragraph(terminal, STYLE_DIM, label, code);
    for (unsigned i = 0; facts && i < facts->causes->len; i++) {
        const Cause *cause = AT(facts->causes, Cause, i);
        g_autofree char *suspect =
            describe_suspect(profile, cause->delay, profile_place_at(profile, cause->line), place);
        g_autofree char *text = g_strdup_printf(
            "likely cause of %.1f%%: %s",
            100 * share_of(&cause->tally, &lines->selection->population).value, suspect);
        g_autofree char *indent = g_strnfill(DETAIL_INDENT + 2, ' ');
        terminal_paragraph(terminal, cause->line == place->own ? STYLE_DIM : STYLE_WARNING, indent,
                           text);
    }
}

static void print_work(Terminal *terminal, const Lines *lines, const Row *row) {
    const LineWork work = lines_work(lines, row);
    g_autofree char *text = describe_line_work(lines->selection, &work, &row->total);
    g_autofree char *label = g_strdup_printf("%*swork: ", DETAIL_INDENT + 2, "");
    if (*text) terminal_paragraph(terminal, STYLE_PLAIN, label, text);
}

static void print_row(Terminal *terminal, const Lines *lines, const Row *row) {
    const Profile *profile = lines->selection->profile;
    const ProfilePlace *place = lines_place(lines, row);
    const char *name = profile_function_at(profile, row->location)->name;
    g_autofree char *line = describe_line(profile, place);
    print_share(terminal, share_of(&row->total, &lines->selection->population));
    print_share_or_blank(terminal, &row->self, &lines->selection->population);
    terminal_print(terminal, STYLE_BOLD, "  %s%s", line, *line ? "  " : "");
    terminal_cell(terminal, STYLE_PLAIN, name, MIN(text_columns(name), terminal_room(terminal)));
    if (!*line && *name != '[') terminal_print(terminal, STYLE_DIM, "  (no line)");
    terminal_end_line(terminal);
    if (*source_line_text(profile, place->file, place->line)) {
        terminal_print(terminal, STYLE_DIM, "%*s│ ", DETAIL_INDENT, "");
        print_source(terminal, STYLE_PLAIN, profile, place, true);
        terminal_end_line(terminal);
    }
    print_parts(terminal, lines, row);
    print_work(terminal, lines, row);
    print_facts(terminal, lines, place);
}

static void print_part(const Report *report, const Selection *selection, int64_t thread,
                       void *context) {
    Terminal *terminal = context;
    g_autoptr(Lines) lines = lines_new(selection, &report->rows);
    print_whole(terminal, selection, thread);
    terminal_print(terminal, STYLE_DIM, "%7s%*s%*s  line", "total", SHARE_COLUMNS, "self",
                   SHARE_COLUMNS - 7, "");
    terminal_end_line(terminal);
    for (unsigned i = 0; i < lines->rows.rows->len; i++)
        print_row(terminal, lines, AT(lines->rows.rows, Row, i));
    if (!lines->rows.omitted.count) return;
    terminal_print(terminal, STYLE_PLAIN, "%*s", SHARE_COLUMNS, "");
    print_share(terminal, share_of(&lines->rows.omitted.tally, &selection->population));
    terminal_print(terminal, STYLE_DIM, "  (%u more%s)", lines->rows.omitted.count,
                   lines->rows.omits_parts  ? ": small, in libraries, or parts of lines"
                   : lines->omits_libraries ? ": small, or in libraries"
                                            : "");
    terminal_end_line(terminal);
}

void lines_print(const Report *report, Terminal *terminal) {
    print_lines_heading(terminal, report->selection);
    if (report->selection->paths->len) for_each_part(report, print_part, terminal);
    print_lines_warnings(terminal, report->selection);
}

static json_t *json_parts(const Lines *lines, const Row *row) {
    static const char *const own_kinds[] = {"own", "kernel", "blocked", "waiting", "queued"};
    json_t *list = json_array();
    for (unsigned i = 0; i < row->parts->len; i++) {
        const LinePart *part = AT(row->parts, LinePart, i);
        const Activity activity = part->activity;
        json_t *object = json_pack(
            "{ss so sf}", "kind",
            activity.callee == NO_FUNCTION ? own_kinds[activity.state]
            : activity_is_runtime_work(lines->selection->profile, activity) ? "runtime"
            : activity.callee_is_inlined                                    ? "inlined"
                                                                            : "call",
            "function",
            json_text_or_null(profile_function_name(lines->selection->profile, activity.callee)),
            "seconds", part->tally.seconds);
        json_add_share(object, "share", share_of(&part->tally, &lines->selection->population));
        if (activity.callee != NO_FUNCTION && !activity.callee_is_inlined)
            json_add_measured(object, lines->selection, &part->tally.measured,
                              selection_rate(lines->selection, &part->tally));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *json_code(const Profile *profile, const LineFacts *facts) {
    static const char *const widths[WIDTH_COUNT] = {NULL, "scalar", "vector_128", "vector_256",
                                                    "vector_512"};
    static const char *const delays[] = {[DELAY_BRANCH] = "branch",
                                         [DELAY_LOAD] = "load",
                                         [DELAY_SQUARE_ROOT] = "square_root",
                                         [DELAY_DIVIDE] = "divide"};
    if (!facts) return json_null();
    json_t *counts = json_object();
    json_t *mix = json_object();
    for (Width width = WIDTH_SCALAR; width < WIDTH_COUNT; width++) {
        json_object_set_new(counts, widths[width], json_integer(facts->arithmetic[width]));
        json_object_set_new(mix, widths[width], json_real(line_mix_share(facts, width)));
    }
    json_t *causes = json_array();
    for (unsigned i = 0; i < facts->causes->len; i++) {
        const Cause *cause = AT(facts->causes, Cause, i);
        json_t *object = json_line(profile, cause->line, cause->tally.seconds);
        json_object_set_new(object, "kind", json_string(delays[cause->delay]));
        json_array_append_new(causes, object);
    }
    return json_pack("{si so so sb sb so}", "instructions", (int)facts->instructions, "arithmetic",
                     counts, "mix", mix, "interleaved", facts->is_interleaved, "moved",
                     facts->is_moved, "likely_causes", causes);
}

static void add_part(const Report *report, const Selection *selection, int64_t thread, void *list) {
    const Profile *profile = selection->profile;
    g_autoptr(Lines) lines = lines_new(selection, &report->rows);
    for (unsigned i = 0; i < lines->rows.rows->len; i++) {
        const Row *row = AT(lines->rows.rows, Row, i);
        const ProfilePlace *place = lines_place(lines, row);
        json_t *object = json_row(lines->selection, row);
        json_object_update_new(
            object, json_pack("{so so so}", "text",
                              json_text(source_line_text(profile, place->file, place->line)),
                              "parts", json_parts(lines, row), "code",
                              json_code(profile, lines_facts(lines, place))));
        const LineWork work = lines_work(lines, row);
        if (place->line)
            json_add_line_work(object, lines->selection, &work, &row->total, &row->self);
        json_add_thread(object, profile, thread);
        json_array_append_new(list, object);
    }
}

void lines_add_json(const Report *report, json_t *rows) {
    for_each_part(report, add_part, rows);
}
