#include "present/text/progress.h"

#include "present/wording/terminal.h"

#include <unistd.h>

enum { BAR_COLUMNS = 24, REDRAW_NS = 100000000 };

static bool can_redraw(void) {
    return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

/* Seldom, since the terminal's own work disturbs what is being timed. */
void progress_show(const char *label, double done) {
    static uint64_t next_ns;
    if (monotonic_ns() < next_ns || !can_redraw()) return;
    next_ns = monotonic_ns() + REDRAW_NS;
    done = CLAMP(done, 0, 1);
    g_autoptr(GString) bar = g_string_new("");
    for (int i = 0; i < BAR_COLUMNS; i++)
        g_string_append(bar, i + 1 <= done * BAR_COLUMNS ? "█" : "░");
    Terminal terminal = terminal_for(stderr);
    terminal.column = 1; /* the last column would wrap */
    progress_erase();
    terminal_print(&terminal, STYLE_PLAIN, "%s %3.0f%%  %s", bar->str, 100 * done, label);
}

void progress_erase(void) {
    if (can_redraw()) fputs("\r\033[K", stderr);
}
