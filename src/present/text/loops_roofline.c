/* The roofline view's table of loops. Their work is measured, so they are kept apart from the calls
   and regions, whose work is nominal. */
#include "present/text/views.h"
#include "present/wording/loop_phrases.h"
#include "present/wording/phrases.h"

enum { NARROW_COLUMNS = 59, ROOMY_COLUMNS = 86, LEAST_NAME_COLUMNS = 14 };

static void print_reached(Terminal *terminal, double share) {
    if (share > 0)
        terminal_print(terminal, STYLE_PLAIN, " %6.*f%%", share < 0.00995, 100 * share);
    else
        terminal_print(terminal, STYLE_DIM, " %7s", "-");
}

static void print_placed(const Report *report, const LoopRow *row, Terminal *terminal,
                         unsigned name_columns, bool is_roomy) {
    const LoopLimits limits = loop_limits(report->selection->profile, row, report->machine);
    g_autofree char *title = describe_loop_briefly(report->selection, row);
    g_autofree char *limit = describe_limit(&limits);
    terminal_print(terminal, STYLE_PLAIN, "  ");
    terminal_cell(terminal, STYLE_BOLD, title, name_columns);
    if (is_roomy) print_seconds(terminal, row->self.seconds);
    print_rough_figure(terminal, 7, loop_intensity(row), 0.05);
    print_rough_figure(terminal, 8, row->flop_per_s.value / 1e9, loop_rate_margin(row));
    if (is_roomy) {
        print_rough_figure(terminal, 9, row->byte_per_s / 1e9, loop_rate_margin(row));
        terminal_print(terminal, STYLE_PLAIN, " %8u", limits.threads);
    }
    terminal_print(terminal, STYLE_PLAIN, "  %-7s", limits.roof);
    print_reached(terminal, limits.share_of_roof);
    print_reached(terminal, loop_share_of_scalar_roof(row, &limits));
    terminal_print(terminal, limits.doubt ? STYLE_DIM : STYLE_PLAIN, " %s", limit);
    terminal_end_line(terminal);
}

bool loops_print_roofline(const Report *report, const Loops *loops, Terminal *terminal) {
    const RowOptions options = loops_text_options(report, report->selection);
    Omitted omitted;
    g_autoptr(GPtrArray) rows =
        loops_on_roofline(loops, report->selection, report->machine, &options, &omitted);
    if (!rows->len) return false;
    unsigned longest = sizeof "measured loop" - 1;
    for (unsigned i = 0; i < rows->len; i++) {
        g_autofree char *title = describe_loop_briefly(report->selection, rows->pdata[i]);
        longest = MAX(longest, text_columns(title));
    }
    const unsigned room = terminal_room(terminal);
    const bool is_roomy = room >= ROOMY_COLUMNS + MIN(longest, 2 * LEAST_NAME_COLUMNS);
    const unsigned taken = is_roomy ? ROOMY_COLUMNS : NARROW_COLUMNS;
    const unsigned name_columns = MIN(longest, MAX(room, taken + LEAST_NAME_COLUMNS) - taken);
    terminal_end_line(terminal);
    terminal_print(terminal, STYLE_DIM, "  %-*s%s%7s%8s%s  %-7s%8s%8s %s", (int)name_columns,
                   "measured loop", is_roomy ? "     time" : "", "flop/B", "GFLOP/s",
                   is_roomy ? "     GB/s  threads" : "", "roof", "reached", "scalar", "limit");
    terminal_end_line(terminal);
    for (unsigned i = 0; i < rows->len; i++)
        print_placed(report, rows->pdata[i], terminal, name_columns, is_roomy);
    if (omitted.count) {
        terminal_print(terminal, STYLE_DIM, "  (%u more)", omitted.count);
        terminal_end_line(terminal);
    }
    return true;
}
