/* Writes lines that fit the terminal. Whatever the text holds, it stays text. */
#pragma once

#include "base/base.h"

#include <stdio.h>

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_WARNING, STYLE_HOT } Style;

typedef struct {
    FILE *file;
    bool colour;
    unsigned width; /* 0 for no limit */
    unsigned column;
} Terminal;

/* Colour and width as the file and the environment (NO_COLOR, TERM, COLUMNS) call for. */
Terminal terminal_for(FILE *file);

/* Continues the line. What does not fit is cut, and ends in an ellipsis. */
void terminal_print(Terminal *terminal, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Writes `text` in exactly `columns` columns, shortened in the middle if need be. */
void terminal_cell(Terminal *terminal, Style style, const char *text, unsigned columns);

/* A long C++ name without its template arguments: "std::sort<…>". The caller frees it. */
char *brief_name(const char *name);

/* Writes whole lines, broken at spaces, the first after `label` and the rest indented to match. */
void terminal_paragraph(Terminal *terminal, Style style, const char *label, const char *text);

void terminal_end_line(Terminal *terminal);

/* Columns left on the line. */
unsigned terminal_room(const Terminal *terminal);

/* Valid UTF-8 with no control characters: those, and stray bytes, become \xNN or \uNNNN.
   The caller frees it. */
char *printable(const char *text);

/* The columns that `text` takes once it is printable. */
unsigned text_columns(const char *text);
