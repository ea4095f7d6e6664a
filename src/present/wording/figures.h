/* Numbers of any size, in columns of a fixed width. */
#pragma once

#include "present/wording/terminal.h"

enum { FIGURE_COLUMNS = 9 };

/* Three significant digits, with the largest of `units` that fits; each is 1000 times the last.
   The caller frees these strings. */
char *describe_scaled(double value, const char *const *units);
char *describe_amount(double amount);
char *describe_rate(double rate, bool is_rough);

void print_figure(Terminal *terminal, Style style, const char *text);
void print_duration(Terminal *terminal, double seconds);
/* Such as "1.50 G". */
void print_amount(Terminal *terminal, double amount);
/* A dash if it is 0, and a ~ before it if it is rough. */
void print_rate(Terminal *terminal, double rate, bool is_rough);
/* In 12 columns, with commas. */
void print_calls(Terminal *terminal, long double calls);
void print_no_figure(Terminal *terminal, const char *mark);
