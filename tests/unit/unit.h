/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(actual, expected, margin)                                                      \
    do {                                                                                           \
        const double got = (actual);                                                               \
        if (!(fabs(got - (expected)) <= (margin)))                                                 \
            fail_msg("%s is %.9g, not %.9g", #actual, got, (double)(expected));                    \
    } while (0)
#define assert_exact(actual, expected) assert_near(actual, expected, 1e-9)

#define CASE cmocka_unit_test
#define RUN_TESTS(...)                                                                             \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }
