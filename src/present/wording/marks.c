#include "present/wording/marks.h"

void print_mark_signs(Terminal *terminal, const MarkName *marks, unsigned set) {
    if (set) terminal_print(terminal, STYLE_PLAIN, " ");
    for (; set; set >>= 1, marks++)
        if (set & 1) terminal_print(terminal, STYLE_WARNING, "%s", marks->sign);
}

void print_mark_meanings(Terminal *terminal, const MarkName *marks, unsigned set) {
    for (; set; set >>= 1, marks++) {
        g_autofree char *label = g_strdup_printf("  %s ", marks->sign);
        if (set & 1) terminal_paragraph(terminal, STYLE_DIM, label, marks->meaning);
    }
}
