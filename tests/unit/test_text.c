#include "code/elf/names.h"
#include "present/wording/terminal.h"

#include "unit.h"

#include <stdlib.h>

static void expect_name(const char *symbol, const char *expected) {
    g_autofree char *stem = symbol_stem(symbol);
    g_autofree char *name = source_name(stem);
    assert_string_equal(name, expected);
}

TEST(symbols_become_source_names) {
    expect_name("multiply.constprop.0.isra.0", "multiply");
    expect_name("memcpy@@GLIBC_2.14", "memcpy");
    expect_name("step.3", "step");
    expect_name("dgemm_", "dgemm_");
    expect_name("log2", "log2");
    expect_name("__heat_MOD_solve.cold", "heat::solve");
    expect_name("_ZN4mesh4GridIdE5relaxEi.part.0", "mesh::Grid<double>::relax");
}

TEST(control_characters_and_stray_bytes_are_spelt_out) {
    g_autofree char *text = printable("a\033[2J\n\xe9 \xc2\x9b é");
    assert_string_equal(text, "a\\x1b[2J\\x0a\\xe9 \\u009b é");
    assert_int_equal(text_columns("行列é"), 5);
}

TEST(lines_fit_the_width) {
    char *text = NULL;
    size_t size = 0;
    Terminal terminal = {.file = open_memstream(&text, &size), .width = 12};
    terminal_print(&terminal, STYLE_BOLD, "%s", "0123456789abc");
    terminal_print(&terminal, STYLE_PLAIN, "more");
    terminal_end_line(&terminal);
    terminal_cell(&terminal, STYLE_PLAIN, "outer<T, U>::inner", 9);
    terminal_cell(&terminal, STYLE_PLAIN, "行", 3);
    terminal_end_line(&terminal);
    terminal_paragraph(&terminal, STYLE_PLAIN, "A: ", "one two three /a/very/long/path");
    fclose(terminal.file);
    assert_string_equal(text,
                        "0123456789a…\nout…inner行 \nA: one two\n   three\n   /a/very/long/path\n");
    free(text);
}

TEST(long_names_lose_their_template_arguments) {
    g_autofree char *nested =
        brief_name("Eigen::Dense<Eigen::Matrix<double, -1, -1> >::operator<< <int>");
    g_autofree char *short_enough = brief_name("max<int>");
    assert_string_equal(nested, "Eigen::Dense<…>::operator<< <…>");
    assert_string_equal(short_enough, "max<int>");
}

RUN_TESTS(CASE(long_names_lose_their_template_arguments), CASE(symbols_become_source_names),
          CASE(control_characters_and_stray_bytes_are_spelt_out), CASE(lines_fit_the_width))
