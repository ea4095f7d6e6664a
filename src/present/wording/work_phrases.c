#include "present/wording/work_phrases.h"

#include "present/wording/figures.h"

#include <math.h>

char *describe_flops(double flops) {
    return describe_scaled(flops, (const char *[]){" FLOP", " kFLOP", " MFLOP", " GFLOP", " TFLOP",
                                                   " PFLOP", " EFLOP", NULL});
}

static char *describe_billions(double per_s, MeasuredRate rate, const char *sign) {
    const double least_per_s = 1e6;
    if (!rate.is_known) return g_strdup("");
    if (per_s < least_per_s) return g_strdup(rate.is_lower_bound ? "" : "-");
    g_autofree char *figure = describe_rate(per_s / 1e9, rate.is_rough);
    if (!rate.is_lower_bound) return g_strconcat(sign, figure, NULL);
    return g_strconcat(sign, "≥", figure + (*figure == '~'), NULL);
}

char *describe_measured_rate(MeasuredRate rate) {
    return describe_billions(rate.flop_per_s, rate, "");
}

static void print_billions(Terminal *terminal, double per_s, MeasuredRate rate, const char *sign) {
    g_autofree char *text = describe_billions(per_s, rate, sign);
    print_figure(terminal, rate.is_rough || *text == '-' ? STYLE_DIM : STYLE_PLAIN, text);
}

void print_measured_rate(Terminal *terminal, MeasuredRate rate, const char *sign) {
    print_billions(terminal, rate.flop_per_s, rate, sign);
}

void print_measured_byte_rate(Terminal *terminal, MeasuredRate rate, const char *sign) {
    print_billions(terminal, rate.byte_per_s, rate, sign);
}

void print_measured_amount(Terminal *terminal, double amount, const char *sign) {
    g_autofree char *figure = describe_amount(amount);
    g_autofree char *text = amount >= 1 ? g_strconcat(sign, figure, NULL) : g_strdup("");
    print_figure(terminal, STYLE_PLAIN, text);
}

static void print_run_rate(Terminal *terminal, const RunWork *work) {
    const double unmeasured = 1 - work->measured_share;
    const double margin = 100 * (work->flops_high / work->flops - 1);
    g_autofree char *rate = describe_rate(work->flop_per_s / 1e9, false);
    g_autofree char *flops = describe_flops(work->flops);
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "%s%s GFLOP/s", unmeasured > 0.1 ? "At least " : "", rate);
    if (margin >= 0.05) g_string_append_printf(text, " ±%.*f%%", margin < 0.95, margin);
    g_string_append_printf(text, " overall: %s measured", flops);
    if (unmeasured >= 0.02)
        g_string_append_printf(text, "; %.0f%% of CPU time was not", 100 * unmeasured);
    terminal_paragraph(terminal, STYLE_BOLD, "", text->str);
}

void print_run_work(Terminal *terminal, const RunWork *work) {
    if (work->has_arithmetic) print_run_rate(terminal, work);
    if (work->counting != COUNTING_EXACT) return;
    /* Rounded down, so that 100% means all. */
    g_autofree char *text = g_strdup_printf(
        "--loops exact covered %g%% of CPU time. Times and rates are of the slower run.",
        floor(1000 * work->counted_share) / 10);
    terminal_paragraph(terminal, STYLE_DIM, "", text);
}
