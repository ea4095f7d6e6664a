/* How the views word measured work. The caller frees any string. */
#pragma once

#include "model/tables/overview.h"
#include "present/wording/terminal.h"

/* The sign of a measured figure in a table of nominal or declared ones. */
#define MEASURED_SIGN "*"

/* Such as "1.50 GFLOP". */
char *describe_flops(double flops);

/* In GFLOP/s, without the unit: "12.3", "~12", "≥12.3", "-" for none, or "" if it is unknown. */
char *describe_measured_rate(MeasuredRate rate);

/* These take FIGURE_COLUMNS, and put `sign` before a figure. */
void print_measured_rate(Terminal *terminal, MeasuredRate rate, const char *sign);
void print_measured_byte_rate(Terminal *terminal, MeasuredRate rate, const char *sign);
void print_measured_amount(Terminal *terminal, double amount, const char *sign);

/* The lines of a report's heading about its flops; none if it has no arithmetic to speak of. */
void print_run_work(Terminal *terminal, const RunWork *work);
