#include "present/wording/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { NARROWEST = 40, WIDEST_PARAGRAPH = 100, UNLIMITED = 1 << 30 };

Terminal terminal_for(FILE *file) {
    const bool is_terminal = isatty(fileno(file));
    const char *no_colour = g_getenv("NO_COLOR");
    const char *columns = g_getenv("COLUMNS");
    struct winsize size = {0};
    if (is_terminal) ioctl(fileno(file), TIOCGWINSZ, &size);
    unsigned width = columns ? (unsigned)MIN(g_ascii_strtoull(columns, NULL, 10), G_MAXUINT16) : 0;
    if (!width) width = size.ws_col;
    return (Terminal){.file = file,
                      .colour = is_terminal && !(no_colour && *no_colour) &&
                                g_strcmp0(g_getenv("TERM"), "dumb") != 0,
                      .width = width ? MAX(width, NARROWEST) : 0};
}

/* Overrides and isolates of direction would reorder the figures around a name. */
static bool is_control(gunichar character) {
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *printable(const char *text) {
    GString *result = g_string_new("");
    while (*text) {
        const gunichar character = g_utf8_get_char_validated(text, -1);
        const bool is_valid = character < (gunichar)-2;
        if (!is_valid || (character < 0x80 && is_control(character)))
            g_string_append_printf(result, "\\x%02x", (unsigned char)*text);
        else if (is_control(character))
            g_string_append_printf(result, "\\u%04x", character);
        else
            g_string_append_unichar(result, character);
        text = is_valid ? g_utf8_next_char(text) : text + 1;
    }
    return g_string_free(result, false);
}

static unsigned character_columns(const char *character) {
    const gunichar code = g_utf8_get_char(character);
    return g_unichar_iszerowidth(code) ? 0 : 1 + (unsigned)g_unichar_iswide(code);
}

/* The end of the longest start of `clean` that fits in *columns, which becomes its width. */
static const char *fit(const char *clean, unsigned *columns) {
    unsigned used = 0;
    for (; *clean && used + character_columns(clean) <= *columns; clean = g_utf8_next_char(clean))
        used += character_columns(clean);
    *columns = used;
    return clean;
}

unsigned text_columns(const char *text) {
    g_autofree char *clean = printable(text);
    unsigned columns = UNLIMITED;
    fit(clean, &columns);
    return columns;
}

unsigned terminal_room(const Terminal *terminal) {
    if (!terminal->width) return UNLIMITED;
    return terminal->width - MIN(terminal->column, terminal->width);
}

static void write_styled(Terminal *terminal, Style style, const char *text) {
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_WARNING] = "33", [STYLE_HOT] = "1;31"};
    g_autofree char *clean = printable(text);
    const unsigned room = terminal_room(terminal);
    unsigned columns = room;
    const char *end = fit(clean, &columns);
    const bool is_cut = *end != '\0';
    if (room == 0 || !*clean) return;
    if (is_cut) {
        columns = room - 1;
        end = fit(clean, &columns);
    }
    const bool coloured = terminal->colour && style != STYLE_PLAIN;
    if (coloured) fprintf(terminal->file, "\033[%sm", codes[style]);
    fprintf(terminal->file, "%.*s%s%s", (int)(end - clean), clean, is_cut ? "…" : "",
            coloured ? "\033[0m" : "");
    terminal->column += is_cut ? room : columns;
}

void terminal_print(Terminal *terminal, Style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_styled(terminal, style, text);
}

char *brief_name(const char *name) {
    enum { LONG_NAME = 40 };
    return strlen(name) <= LONG_NAME ? g_strdup(name) : without_template_arguments(name);
}

/* A C++ name ends in what matters most, after its namespaces and template arguments. */
void terminal_cell(Terminal *terminal, Style style, const char *text, unsigned columns) {
    g_autofree char *brief = text_columns(text) > columns ? brief_name(text) : NULL;
    g_autofree char *clean = printable(brief ? brief : text);
    const unsigned start = terminal->column;
    const unsigned full = text_columns(clean);
    if (full <= columns || columns < 2) {
        write_styled(terminal, style, clean);
    } else {
        unsigned head = columns / 3;
        const char *head_end = fit(clean, &head);
        unsigned skipped = full - (columns - 1 - head);
        const char *tail = fit(clean, &skipped);
        if (full - skipped > columns - 1 - head) tail = g_utf8_next_char(tail);
        terminal_print(terminal, style, "%.*s…%s", (int)(head_end - clean), clean, tail);
    }
    const unsigned used = terminal->column - start;
    if (used < columns)
        terminal_print(terminal, STYLE_PLAIN, "%*s",
                       (int)MIN(columns - used, terminal_room(terminal)), "");
}

/* A word is never cut, since it may be a path that the user will copy. */
void terminal_paragraph(Terminal *terminal, Style style, const char *label, const char *text) {
    const unsigned width = MIN(terminal->width, WIDEST_PARAGRAPH);
    const unsigned indent = text_columns(label);
    Terminal whole = {terminal->file, terminal->colour, 0, 0};
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_autoptr(GString) line = g_string_new(label);
    for (char **word = words; *word; word++) {
        if (word != words && width && text_columns(line->str) + 1 + text_columns(*word) > width) {
            write_styled(&whole, style, line->str);
            terminal_end_line(&whole);
            g_string_printf(line, "%*s", (int)indent, "");
        } else if (word != words) {
            g_string_append_c(line, ' ');
        }
        g_string_append(line, *word);
    }
    write_styled(&whole, style, line->str);
    terminal_end_line(terminal);
}

void terminal_end_line(Terminal *terminal) {
    fputc('\n', terminal->file);
    terminal->column = 0;
}
