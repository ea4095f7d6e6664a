/* The tree, callers and flat views. */
#include "views/json.h"
#include "views/phrases.h"

enum { ROOMY_COLUMNS = 100, DEEPEST_INDENT = 60 };

typedef struct {
    Terminal *terminal;
    const Selection *selection;
    bool shows_seconds_of_self;
} Table;

static void print_heading(const Table *table, Layout layout) {
    static const char *const titles[] = {[LAYOUT_TREE] = "function, and what it calls",
                                         [LAYOUT_CALLERS] = "function, and what calls it",
                                         [LAYOUT_FLAT] = "function"};
    terminal_print(table->terminal, STYLE_DIM, "%7s%*s%7s%*s  %s", "total",
                   SHARE_COLUMNS + SECONDS_COLUMNS - 7, "", "self",
                   SHARE_COLUMNS - 7 + (table->shows_seconds_of_self ? SECONDS_COLUMNS : 0), "",
                   titles[layout]);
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
    print_time(table, self, table->shows_seconds_of_self);
    const unsigned shown = MIN(depth, MIN(terminal_room(terminal) / 3, DEEPEST_INDENT));
    g_autoptr(GString) indent = g_string_new("  ");
    for (unsigned i = 0; i < shown; i++) g_string_append(indent, i % 4 == 3 ? "╎" : " ");
    if (shown < depth) g_string_append_printf(indent, "+%u ", depth - shown);
    terminal_print(terminal, STYLE_DIM, "%s", indent->str);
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
    const Table table = {terminal, selection, terminal_room(terminal) >= ROOMY_COLUMNS};
    g_auto(Rows) built = rows_build(selection, &report->rows);
    g_autofree char *whose =
        thread < 0 ? NULL : describe_thread(selection->profile, (uint32_t)thread);
    terminal_end_line(terminal);
    terminal_print(terminal, STYLE_BOLD, "100%% is %.2f s of %s time%s%s",
                   selection->population.tally.seconds,
                   selection->query->time == TIME_CPU ? "CPU" : "elapsed",
                   whose                         ? " in "
                   : selection->threads->len > 1 ? ", summed over the threads"
                                                 : "",
                   whose ? whose : "");
    terminal_end_line(terminal);
    print_heading(&table, report->rows.layout);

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
}

void table_print(const Report *report, Terminal *terminal) {
    g_auto(Overview) overview = overview_of(report->selection);
    print_overview(terminal, &overview, &report->selection->quality);
    if (report->selection->paths->len) for_each_part(report, print_part, terminal);
    print_warnings(terminal, &overview);
}

static void add_part(const Report *report, const Selection *selection, int64_t thread, void *list) {
    g_auto(Rows) built = rows_build(selection, &report->rows);
    const json_int_t first = (json_int_t)json_array_size(list);
    for (unsigned i = 0; i < built.rows->len; i++) {
        const Row *row = AT(built.rows, Row, i);
        json_t *object = json_row(selection, row);
        if (report->rows.layout != LAYOUT_FLAT)
            json_object_update_new(
                object, json_pack("{si so sf}", "depth", (int)row->depth, "parent",
                                  row->parent < 0 ? json_null() : json_integer(first + row->parent),
                                  "omitted_s", row->omitted.tally.seconds));
        json_add_thread(object, selection->profile, thread);
        json_array_append_new(list, object);
    }
}

void table_add_json(const Report *report, json_t *rows) {
    for_each_part(report, add_part, rows);
}
