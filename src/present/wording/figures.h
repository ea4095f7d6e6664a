/* Numbers of any size, in columns of a fixed width. */
#pragma once

#include "present/wording/terminal.h"

enum { FIGURE_COLUMNS = 9 };

void print_duration(Terminal *terminal, double seconds);
/* Such as "1.50 G". */
void print_amount(Terminal *terminal, double amount);
/* A dash if it is 0, and a ~ before it if it is rough. */
void print_rate(Terminal *terminal, double rate, bool is_rough);
/* In 12 columns, with commas. */
void print_calls(Terminal *terminal, long double calls);
void print_no_figure(Terminal *terminal, const char *mark);
