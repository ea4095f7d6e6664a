#include "present/wording/figures.h"

#include "present/wording/phrases.h"

#include <math.h>

void print_figure(Terminal *terminal, Style style, const char *text) {
    terminal_print(terminal, style, "%*s%s", MAX(FIGURE_COLUMNS - (int)text_columns(text), 1), "",
                   text);
}

static int decimals_for(double value) {
    return value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
}

char *describe_scaled(double value, const char *const *units) {
    for (; value >= 999.5 && units[1]; units++) value /= 1000;
    return g_strdup_printf("%.*f%s", decimals_for(value), value, *units);
}

char *describe_amount(double amount) {
    return describe_scaled(amount,
                           (const char *[]){"  ", " k", " M", " G", " T", " P", " E", NULL});
}

void print_duration(Terminal *terminal, double seconds) {
    g_autofree char *text =
        describe_scaled(seconds * 1e9, (const char *[]){" ns", " µs", " ms", " s ", NULL});
    print_figure(terminal, STYLE_PLAIN, text);
}

void print_amount(Terminal *terminal, double amount) {
    g_autofree char *text = describe_amount(amount);
    if (amount > 0)
        print_figure(terminal, STYLE_PLAIN, text);
    else
        print_no_figure(terminal, "-");
}

char *describe_rate(double rate, bool is_rough) {
    return rate <= 0    ? g_strdup("-")
           : rate < 0.1 ? g_strdup_printf("%s%.*g", is_rough ? "~" : "", is_rough ? 1 : 2, rate)
           : is_rough   ? g_strdup_printf("~%.*f", rate < 9.95, rate)
                        : g_strdup_printf("%.*f", decimals_for(rate), rate);
}

void print_rate(Terminal *terminal, double rate, bool is_rough) {
    g_autofree char *text = describe_rate(rate, is_rough);
    print_figure(terminal, rate <= 0 || is_rough ? STYLE_DIM : STYLE_PLAIN, text);
}

void print_calls(Terminal *terminal, long double calls) {
    g_autofree char *text = describe_count((uint64_t)fminl(ceill(calls), UINT64_MAX), "", "");
    terminal_print(terminal, STYLE_PLAIN, " %11s", g_strchomp(text));
}

void print_no_figure(Terminal *terminal, const char *mark) {
    print_figure(terminal, STYLE_DIM, mark);
}
