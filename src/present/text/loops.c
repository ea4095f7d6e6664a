/* The loops view: each hot loop's time, its measured work, and what limits it. */
#include "present/text/views.h"
#include "present/wording/loop_phrases.h"
#include "present/wording/phrases.h"

#include <math.h>

enum { MOST_ROWS = 20, ROW_FIGURE_COLUMNS = 50, LEAST_NAME_COLUMNS = 16 };

#define MIN_PERCENT 0.5
#define INDENT "      "

typedef struct {
    const Report *report;
    const Selection *selection;
    Terminal *terminal;
    unsigned name_columns;
    bool has_room_for_places; /* else each begins its loop's second line */
} Table;

/* Rounded up, so that no interval looks narrower than it is. */
static void print_margin(Terminal *terminal, const LoopRow *row) {
    const double percent = ceil(100 * loop_rate_margin(row));
    g_autofree char *text = row->flop_per_s.value <= 0 || percent > 99
                                ? g_strdup("")
                                : g_strdup_printf("±%.0f%%", percent);
    terminal_print(terminal, STYLE_DIM, " ");
    terminal_cell(terminal, STYLE_DIM, text, 4);
}

static void print_figures(const Table *table, const LoopRow *row) {
    Terminal *terminal = table->terminal;
    const double margin = loop_rate_margin(row);
    print_share_or_blank(terminal, &row->self, &table->selection->population);
    print_seconds(terminal, row->self.seconds);
    if (row->is_measured && row->flops.value <= 0)
        terminal_print(terminal, STYLE_DIM, "%9s", "0");
    else
        print_rough_figure(terminal, 9, row->flop_per_s.value / 1e9, margin);
    print_margin(terminal, row);
    print_rough_figure(terminal, 6, row->byte_per_s / 1e9, margin);
    print_rough_figure(terminal, 7, loop_intensity(row), 0.05);
    terminal_print(terminal, STYLE_PLAIN, "  ");
}

/* Those that are not empty, on lines of their own. */
static void print_joined(Terminal *terminal, Style style, const char *separator,
                         const char *const *parts, size_t count) {
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < count; i++)
        if (parts[i] && *parts[i])
            g_string_append_printf(text, "%s%s", text->len ? separator : "", parts[i]);
    if (text->len) terminal_paragraph(terminal, style, INDENT, text->str);
}

static void print_row(const Table *table, const LoopRow *row) {
    const Profile *profile = table->selection->profile;
    Terminal *terminal = table->terminal;
    const LoopLimits limits = loop_limits(profile, row, table->report->machine);
    g_autofree char *name = brief_name(profile_function_at(profile, row->compiled)->name);
    g_autofree char *place = describe_loop_place(table->selection, row);
    print_figures(table, row);
    terminal_cell(terminal, STYLE_BOLD, name,
                  table->has_room_for_places ? table->name_columns
                                             : MIN(table->name_columns, text_columns(name)));
    if (table->has_room_for_places) terminal_print(terminal, STYLE_PLAIN, "  %s", place);
    terminal_end_line(terminal);

    g_autofree char *nest = describe_loop_nest(table->selection, row);
    g_autofree char *facts = describe_loop_facts(profile, row, &limits);
    print_joined(terminal, STYLE_DIM, "; ",
                 (const char *[]){table->has_room_for_places ? NULL : place, nest, facts}, 3);
    g_autofree char *limit = describe_limit(&limits);
    g_autofree char *evidence = describe_evidence(table->selection, row, &limits);
    g_autofree char *verdict = limit ? g_strdup_printf("limit: %s (%s)", limit, evidence) : NULL;
    if (verdict || *evidence)
        terminal_paragraph(terminal, limits.doubt ? STYLE_DIM : STYLE_PLAIN, INDENT,
                           verdict ? verdict : evidence);
}

static void choose_columns(Table *table, const GPtrArray *rows) {
    unsigned longest_place = 0;
    for (unsigned i = 0; i < rows->len; i++) {
        const LoopRow *row = rows->pdata[i];
        g_autofree char *name =
            brief_name(profile_function_at(table->selection->profile, row->compiled)->name);
        g_autofree char *place = describe_loop_place(table->selection, row);
        table->name_columns = MAX(table->name_columns, text_columns(name));
        longest_place = MAX(longest_place, text_columns(place));
    }
    const unsigned room =
        MAX(terminal_room(table->terminal), ROW_FIGURE_COLUMNS + LEAST_NAME_COLUMNS) -
        ROW_FIGURE_COLUMNS;
    table->has_room_for_places = table->name_columns + 2 + longest_place <= room;
    table->name_columns = MIN(table->name_columns, room);
}

static void print_omitted(Terminal *terminal, const Selection *selection, const Omitted *omitted) {
    if (!omitted->count) return;
    terminal_end_line(terminal);
    print_share_or_blank(terminal, &omitted->tally, &selection->population);
    print_seconds(terminal, omitted->tally.seconds);
    terminal_print(terminal, STYLE_DIM, "%*s(%u more)",
                   ROW_FIGURE_COLUMNS - SHARE_COLUMNS - SECONDS_COLUMNS, "", omitted->count);
    terminal_end_line(terminal);
}

/* Idle threads must not push loops out, so the usual limit is a share of running time. A loop that
   is asked for by name is shown however small it is. */
RowOptions loops_text_options(const Report *report, const Selection *selection) {
    RowOptions options = report->rows;
    if (report->has_min_share) return options;
    const Tally *whole = &selection->population.tally;
    const double running =
        whole->seconds > 0 ? 1 - whole->by_state[STATE_BLOCKED] / whole->seconds : 1;
    options.max_rows = MOST_ROWS;
    options.min_share = options.function || options.file ? 0 : running * MIN_PERCENT / 100;
    return options;
}

static void print_table(const Report *report, const Selection *selection, int64_t thread,
                        void *terminal) {
    g_auto(Loops) loops = loops_build(selection);
    if (!loops.rows->len) return;
    const RowOptions options = loops_text_options(report, selection);
    Omitted omitted;
    g_autoptr(GPtrArray) rows = loops_choose(&loops, selection, &options, &omitted);
    Table table = {report, selection, terminal, 0, false};
    print_whole(terminal, selection, thread);
    choose_columns(&table, rows);
    terminal_print(terminal, STYLE_DIM, "%7s%14s%9s%11s%7s  %s", "share", "time", "GFLOP/s", "GB/s",
                   "flop/B", "loop");
    terminal_end_line(terminal);
    for (unsigned i = 0; i < rows->len; i++) {
        if (i) terminal_end_line(terminal);
        print_row(&table, rows->pdata[i]);
    }
    print_omitted(terminal, selection, &omitted);
}

void loops_print(const Report *report, Terminal *terminal) {
    const Selection *selection = report->selection;
    g_auto(Overview) overview = overview_of(selection);
    g_auto(Loops) loops = loops_build(selection);
    print_overview(terminal, &overview, &selection->quality);
    for (unsigned i = 0; loops.rows->len && i < report_kind_count(report); i++) {
        const Report kind = report_of_kind(report, i);
        print_hosts(terminal, &kind);
        for_each_part(&kind, print_table, terminal);
    }
    terminal_end_line(terminal);
    if (loops.rows->len)
        terminal_paragraph(terminal, STYLE_DIM, "",
                           selection->threads->len > 1
                               ? "Flops and bytes are measured, and leave out inner loops. Times "
                                 "are summed over the threads, and rates are for each thread."
                               : "Flops and bytes are measured, and leave out inner loops.");
    g_autoptr(GPtrArray) notes = describe_loop_coverage(report, &loops);
    for (unsigned i = 0; i < notes->len; i++)
        terminal_paragraph(terminal, STYLE_PLAIN, "", notes->pdata[i]);
    print_warnings(terminal, &overview);
}
