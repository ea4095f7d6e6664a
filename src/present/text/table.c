/* The tree, callers and flat views. */
#include "present/json/json.h"
#include "present/text/views.h"
#include "present/wording/figures.h"
#include "present/wording/line_phrases.h"
#include "present/wording/phrases.h"
#include "present/wording/work_phrases.h"

enum { ROOMY_COLUMNS = 100, DEEPEST_INDENT = 60 };

static const char cut_warning[] = "There are more rows than --max-rows allows, so the smallest and "
                                  "deepest are added up under the "
                                  "rows above them. Raise it, or choose with --fold-recursion, "
                                  "--depth, --function or --min-share.";

typedef struct {
    Terminal *terminal;
    const Selection *selection;
    Layout layout;
    bool shows_seconds_of_self, shows_rates;
} Table;

static void print_heading(const Table *table) {
    static const char *const titles[] = {[LAYOUT_TREE] = "function, and what it calls",
                                         [LAYOUT_CALLERS] = "function, and what calls it",
                                         [LAYOUT_FLAT] = "function"};
    terminal_print(table->terminal, STYLE_DIM, "%7s%*s%s%7s%*s  %s", "total",
                   SHARE_COLUMNS + SECONDS_COLUMNS - 7, "", table->shows_rates ? "  GFLOP/s" : "",
                   "self", SHARE_COLUMNS - 7 + (table->shows_seconds_of_self ? SECONDS_COLUMNS : 0),
                   "", titles[table->layout]);
    terminal_end_line(table->terminal);
}

static void print_time(const Table *table, const Tally *tally, bool with_seconds) {
    if (!tally || tally->seconds <= 0) {
        terminal_print(table->terminal, STYLE_PLAIN, "%*s",
                       SHARE_COLUMNS + (with_seconds ? SECONDS_COLUMNS : 0), "");
        return;
    }
    print_share(table->terminal, share_of(tally, &table->selection->population));
    if (with_seconds) print_seconds(table->terminal, tally->seconds);
}

/* Past a third of the line, the indentation goes on as a number. */
static void start_row(const Table *table, const Tally *total, const Tally *self, unsigned depth) {
    Terminal *terminal = table->terminal;
    print_time(table, total, true);
    if (table->shows_rates)
        print_measured_rate(
            terminal, total ? selection_rate(table->selection, total) : (MeasuredRate){0}, "");
    print_time(table, self, table->shows_seconds_of_self);
    const unsigned shown = MIN(depth, MIN(terminal_room(terminal) / 3, DEEPEST_INDENT));
    g_autoptr(GString) indent = g_string_new("  ");
    for (unsigned i = 0; i < shown; i++) g_string_append(indent, i % 4 == 3 ? "╎" : " ");
    if (shown < depth) g_string_append_printf(indent, "+%u ", depth - shown);
    terminal_print(terminal, STYLE_DIM, "%s", indent->str);
}

/* The line of the call that the row stands for, or else where its function is written. */
static void print_lines(const Table *table, const Row *row) {
    const Profile *profile = table->selection->profile;
    const ProfileFunction *function = profile_function_at(profile, row->location);
    const bool is_call = row->depth > 0 && table->layout != LAYOUT_FLAT;
    const bool is_inlined = row->inlined_s > 0;
    g_autoptr(GString) text =
        g_string_new(!is_inlined                                   ? ""
                     : row->inlined_s < 0.999 * row->total.seconds ? "  partly inlined"
                                                                   : "  inlined");
    if (!table->selection->query->by_line && (is_call ? row->lines->len : function->line)) {
        const ProfilePlace written = {.file = function->file, .line = function->line};
        g_autofree char *line = describe_line(
            profile,
            is_call ? profile_place_at(profile, AT(row->lines, LineTime, 0)->line) : &written);
        const bool is_tree = table->layout == LAYOUT_TREE;
        g_string_append_printf(text, "%s%s%s", is_inlined && is_call && is_tree ? " " : "  ",
                               !is_call  ? ""
                               : is_tree ? "at "
                                         : "calls at ",
                               line);
        if (is_call && row->lines->len > 1)
            g_string_append_printf(text, " +%u", row->lines->len - 1);
    }
    if (terminal_room(table->terminal) >= text_columns(text->str))
        terminal_print(table->terminal, STYLE_DIM, "%s", text->str);
}

static void print_row(const Table *table, const Row *row, unsigned depth, unsigned repeats) {
    Terminal *terminal = table->terminal;
    const ProfileModule *module = profile_module_at(table->selection->profile, row->location);
    g_autofree char *name = describe_location(table->selection, row->location);
    g_autofree char *doing = describe_activities(table->selection->profile, row);
    start_row(table, &row->total, &row->self, depth);
    terminal_cell(terminal,
                  !*module->path       ? STYLE_WARNING
                  : module->is_program ? STYLE_BOLD
                                       : STYLE_PLAIN,
                  name, MIN(text_columns(name), terminal_room(terminal)));
    if (repeats > 1) terminal_print(terminal, STYLE_PLAIN, " ×%u", repeats);
    if (*doing && terminal_room(terminal) > 8) terminal_print(terminal, STYLE_PLAIN, "  %s", doing);
    print_lines(table, row);
    if (!g_str_has_prefix(name, module->name) && !module->is_program &&
        terminal_room(terminal) >= text_columns(module->name) + 2)
        terminal_print(terminal, STYLE_DIM, "  %s", module->name);
    terminal_end_line(terminal);
}

static void print_omitted(const Table *table, const Omitted *omitted, unsigned depth,
                          bool as_self) {
    if (omitted->count == 0) return;
    start_row(table, as_self ? NULL : &omitted->tally, as_self ? &omitted->tally : NULL, depth);
    terminal_print(table->terminal, STYLE_DIM, "(%u more)", omitted->count);
    terminal_end_line(table->terminal);
}

/* A level of recursion that adds nothing: the next row is the same function, with the same samples.
 */
static bool repeats_below(const Selection *selection, const GArray *rows, unsigned index) {
    const Row *row = AT(rows, Row, index);
    const Row *next = row + 1;
    return index + 1 < rows->len && next->parent == (int32_t)index &&
           next->total.samples == row->total.samples &&
           selection_key(selection, next->location) == selection_key(selection, row->location);
}

typedef struct {
    const Row *row;
    unsigned shown_depth;
} Open;

static void close_rows(const Table *table, GArray *open, uint32_t depth) {
    for (; open->len && AT(open, Open, open->len - 1)->row->depth >= depth;
         g_array_set_size(open, open->len - 1)) {
        const Open *last = AT(open, Open, open->len - 1);
        print_omitted(table, &last->row->omitted, last->shown_depth + 1, false);
    }
}

static void print_part(const Report *report, const Selection *selection, int64_t thread,
                       void *context) {
    Terminal *terminal = context;
    const Table table = {terminal, selection, report->rows.layout,
                         terminal_room(terminal) >= ROOMY_COLUMNS,
                         selection_has_arithmetic(selection)};
    g_auto(Rows) built = rows_build(selection, &report->rows);
    print_whole(terminal, selection, thread);
    print_heading(&table);

    g_autoptr(GArray) open = ARRAY_OF(Open);
    for (unsigned i = 0; i < built.rows->len; i++) {
        close_rows(&table, open, AT(built.rows, Row, i)->depth);
        unsigned repeats = 1;
        for (; repeats_below(selection, built.rows, i); i++) repeats++;
        const Open opened = {AT(built.rows, Row, i), open->len};
        print_row(&table, opened.row, opened.shown_depth, repeats);
        g_array_append_val(open, opened);
    }
    close_rows(&table, open, 0);
    print_omitted(&table, &built.omitted, 0, report->rows.layout != LAYOUT_TREE);
    if (built.is_cut) terminal_paragraph(terminal, STYLE_WARNING, "Warning: ", cut_warning);
}

void table_print(const Report *report, Terminal *terminal) {
    g_auto(Overview) overview = overview_of(report->selection);
    print_overview(terminal, &overview, &report->selection->quality);
    if (report->selection->paths->len) for_each_part(report, print_part, terminal);
    print_warnings(terminal, &overview);
}

typedef struct {
    FILE *file;
    json_int_t count;
    bool is_cut;
} WrittenRows;

static void write_part(const Report *report, const Selection *selection, int64_t thread,
                       void *context) {
    WrittenRows *written = context;
    g_auto(Rows) built = rows_build(selection, &report->rows);
    const json_int_t first = written->count;
    written->is_cut |= built.is_cut;
    for (unsigned i = 0; i < built.rows->len; i++) {
        const Row *row = AT(built.rows, Row, i);
        json_auto_t *object = json_row(selection, row);
        if (report->rows.layout != LAYOUT_FLAT)
            json_object_update_new(
                object, json_pack("{si so sf}", "depth", (int)row->depth, "parent",
                                  row->parent < 0 ? json_null() : json_integer(first + row->parent),
                                  "omitted_s", row->omitted.tally.seconds));
        json_add_thread(object, selection->profile, thread);
        fputs(written->count++ ? ",\n  " : "\n  ", written->file);
        json_dumpf(object, written->file, JSON_REAL_PRECISION(JSON_DIGITS));
    }
}

void table_write_json(const Report *report, FILE *file, json_t *warnings) {
    WrittenRows written = {.file = file};
    fputc('[', file);
    for_each_part(report, write_part, &written);
    fputs("\n ]", file);
    if (written.is_cut) json_array_append_new(warnings, json_string(cut_warning));
}
