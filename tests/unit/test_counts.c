/* The formulas, against the operations that plain implementations really perform. */
#include "code/names/routine_names.h"

#include "unit.h"

#include <string.h>

enum { ROOM = 48 };
typedef double Matrix[ROOM][ROOM];

static Matrix a, b, c;
static double x[ROOM], y[ROOM];
static uint64_t multiplies, adds;

static double mul(double left, double right) {
    multiplies++;
    return left * right;
}

static double over(double left, double right) {
    return mul(left, 1 / right);
}

static double add(double left, double right) {
    adds++;
    return left + right;
}

/* Diagonally dominant, so that every factorisation goes through. */
static void reset(void) {
    for (int i = 0; i < ROOM; i++) {
        x[i] = y[i] = 1 + i % 3;
        for (int j = 0; j < ROOM; j++)
            a[i][j] = b[i][j] = c[i][j] = i == j ? 4 * ROOM : 1 + (i + j) % 3;
    }
    multiplies = adds = 0;
}

static Work work_of(const char *symbol, char side, int64_t m, int64_t n, int64_t k, int64_t l) {
    RoutineSymbol known;
    assert_true(recognise_symbol(symbol, &known));
    return shape_work(
        &(Shape){{m, n, k, l}, {{{side}, known.routine, known.precision, VARIANT_PLAIN}}});
}

static void check(const char *stem, char side, int m, int n, int k, int l) {
    g_autofree char *real = g_strdup_printf("d%s_", stem);
    g_autofree char *complex = g_strdup_printf("z%s_", stem);
    RoutineSymbol known;
    const uint64_t flops = work_of(real, side, m, n, k, l).flops;
    if (flops != multiplies + adds)
        fail_msg("%s %c %d %d %d %d: %lu, counted %lu", real, side, m, n, k, l, flops,
                 multiplies + adds);
    if (recognise_symbol(complex, &known))
        assert_int_equal(work_of(complex, side, m, n, k, l).flops, 6 * multiplies + 2 * adds);
    reset();
}

#define EACH(i, from, to) for (int i = (from); i < (to); i++)
#define FOR_SIZES EACH(m, 1, 8) EACH(n, 1, 8)

static void accumulate(double *sum, double left, double right) {
    *sum = add(*sum, mul(left, right));
}

/* y += alpha A x, within a band. The sum of each row starts from its first product, or from 0. */
static void product(int m, int n, int below, int above, bool starts_from_zero) {
    EACH(i, 0, m) {
        double sum = 0;
        const int first = MAX(i - below, 0);
        EACH(j, first, MIN(i + above + 1, n))
        sum = j == first && !starts_from_zero ? mul(a[i][j], x[j]) : add(sum, mul(a[i][j], x[j]));
        accumulate(&y[i], 2, sum);
    }
}

static void substitute(int n, int below, bool has_unit_diagonal) {
    EACH(i, 0, n) {
        EACH(j, MAX(i - below, 0), i) accumulate(&x[i], -a[i][j], x[j]);
        if (!has_unit_diagonal) x[i] = over(x[i], a[i][i]);
    }
}

TEST(level_1) {
    reset();
    EACH(n, 1, 8) {
        EACH(i, 0, n) accumulate(&y[i], 2, x[i]);
        check("axpy", 0, n, 0, 0, 0);
        EACH(i, 0, n) accumulate(&y[ROOM - 1], x[i], y[i]);
        check("dot", 0, n, 0, 0, 0);
        EACH(i, 0, n) x[i] = mul(2, x[i]);
        check("scal", 0, n, 0, 0, 0);
        EACH(i, 0, n) accumulate(&y[0], x[i], x[i]);
        check("nrm2", 0, n, 0, 0, 0);
        EACH(i, 0, n) y[0] = add(y[0], fabs(x[i]));
        check("asum", 0, n, 0, 0, 0);
        EACH(i, 0, n) {
            const double turned = add(mul(0.6, x[i]), mul(0.8, y[i]));
            y[i] = add(mul(0.6, y[i]), mul(-0.8, x[i]));
            x[i] = turned;
        }
        check("rot", 0, n, 0, 0, 0);
    }
}

TEST(level_2) {
    reset();
    FOR_SIZES {
        product(m, n, ROOM, ROOM, false);
        check("gemv", 0, m, n, 0, 0);
        EACH(below, 0, 9) EACH(above, 0, 9) {
            product(m, n, below, above, true);
            check("gbmv", 0, m, n, below, above);
        }
        product(m, m, ROOM, ROOM, false);
        check("symv", 0, m, 0, 0, 0);
        product(m, m, n - 1, n - 1, false);
        check("sbmv", 0, m, n - 1, 0, 0);
        substitute(m, ROOM, false);
        check("trsv", 0, m, 0, 0, 0);
        substitute(m, n - 1, false);
        check("tbsv", 0, m, n - 1, 0, 0);
        EACH(i, 0, MIN(m, n)) x[i] = mul(2, x[i]);
        EACH(i, 0, m) EACH(j, 0, n) accumulate(&a[i][j], x[i], y[j]);
        check("ger", 0, m, n, 0, 0);
        for (int rank = 1; rank <= 2; rank++) {
            EACH(turn, 0, rank) EACH(i, 0, m) {
                const double scaled = mul(2, x[i]);
                EACH(j, 0, i + 1) accumulate(&a[i][j], scaled, y[j]);
            }
            check(rank == 1 ? "syr" : "syr2", 0, m, 0, 0, 0);
        }
    }
}

TEST(level_3) {
    reset();
    FOR_SIZES {
        EACH(k, 1, 6) {
            EACH(i, 0, m) EACH(j, 0, n) EACH(l, 0, k) accumulate(&c[i][j], a[i][l], b[l][j]);
            check("gemm", 0, m, n, k, 0);
        }
        EACH(i, 0, m) EACH(j, 0, n) EACH(l, 0, m) accumulate(&c[i][j], a[i][l], b[l][j]);
        check("symm", 'L', m, n, 0, 0);
        EACH(i, 0, m) EACH(j, 0, n) EACH(l, 0, n) accumulate(&c[i][j], b[i][l], a[l][j]);
        check("symm", 'R', m, n, 0, 0);
        EACH(i, 0, m) EACH(j, 0, i + 1) EACH(l, 0, n) accumulate(&c[i][j], a[i][l], a[j][l]);
        check("syrk", 0, m, n, 0, 0);
        /* A B' once, folded onto its transpose; the diagonal is then doubled. */
        EACH(i, 0, m)
        EACH(j, 0, m) EACH(l, 0, n) accumulate(&c[MAX(i, j)][MIN(i, j)], a[i][l], b[j][l]);
        EACH(i, 0, m) c[i][i] = add(c[i][i], c[i][i]);
        check("syr2k", 0, m, n, 0, 0);
        EACH(column, 0, n) substitute(m, ROOM, false);
        check("trsm", 'L', m, n, 0, 0);
        EACH(row, 0, m) substitute(n, ROOM, false);
        check("trsm", 'R', m, n, 0, 0);
    }
}

static void eliminate(int m, int n) {
    EACH(k, 0, MIN(m, n)) EACH(i, k + 1, m) {
        a[i][k] = over(a[i][k], a[k][k]);
        EACH(j, k + 1, n) accumulate(&a[i][j], -a[i][k], a[k][j]);
    }
}

/* A square root counts as a multiplication. */
static void cholesky(int n) {
    EACH(i, 0, n) EACH(j, 0, i + 1) {
        EACH(k, 0, j) accumulate(&a[i][j], -a[i][k], a[j][k]);
        a[i][j] = over(a[i][j], i == j ? sqrt(a[i][i]) : a[j][j]);
    }
}

static void invert_triangle(int n) {
    EACH(j, 0, n) EACH(i, j, n) {
        double sum = i == j ? 1 : mul(-a[i][j], b[j][j]);
        EACH(k, j + 1, i) accumulate(&sum, -a[i][k], b[k][j]);
        b[i][j] = over(sum, a[i][i]);
    }
}

TEST(factorisations_and_solvers) {
    reset();
    FOR_SIZES {
        eliminate(m, n);
        check("getrf", 0, m, n, 0, 0);
        cholesky(m);
        check("potrf", 0, m, 0, 0, 0);
        invert_triangle(m);
        check("trtri", 0, m, 0, 0, 0);
        EACH(side, 0, n) substitute(m, ROOM, false);
        check("trtrs", 0, m, n, 0, 0);
        EACH(factors, 0, 2) {
            if (factors) eliminate(m, m);
            EACH(side, 0, 2 * n) substitute(m, ROOM, side % 2);
            check(factors ? "gesv" : "getrs", 0, m, n, 0, 0);
            if (factors) cholesky(m);
            EACH(side, 0, 2 * n) substitute(m, ROOM, false);
            check(factors ? "posv" : "potrs", 0, m, n, 0, 0);
        }
    }
}

/* Applies a Householder reflector of `length` to so many vectors. */
static void reflect(int length, int vectors) {
    EACH(j, 0, vectors) {
        double sum = 0;
        EACH(i, 0, length) accumulate(&sum, x[i], a[i][j]);
        EACH(i, 0, length) accumulate(&a[i][j], -sum / 1e3, x[i]);
    }
}

/* How each implementation makes its reflectors changes the terms of lower order. */
static void check_roughly(const char *symbol, char side, int m, int n, int k) {
    assert_near((double)work_of(symbol, side, m, n, k, 0).flops, (double)(multiplies + adds),
                7.0 * MAX(m, n) * MAX(m, n));
    reset();
}

TEST(orthogonal_and_other_factorisations_to_leading_order) {
    static const int shapes[][2] = {{48, 48}, {48, 30}, {30, 48}};
    reset();
    EACH(s, 0, 3) {
        const int m = shapes[s][0];
        const int n = shapes[s][1];
        const int p = MIN(m, n);
        EACH(k, 0, p) reflect(m - k, n - k - 1);
        check_roughly("dgeqrf_", 0, m, n, 0);
        EACH(k, 0, p) reflect(n - k, m - k - 1);
        check_roughly("dgelqf_", 0, m, n, 0);
        EACH(k, 0, 20) reflect(m - k, p - k);
        check_roughly("dorgqr_", 0, m, p, 20);
        EACH(k, 0, 20) reflect(m - k, n);
        check_roughly("dormqr_", 'L', m, n, 20);
        EACH(k, 0, 20) reflect(n - k, m);
        check_roughly("dormqr_", 'R', m, n, 20);
        EACH(k, 0, p) {
            reflect(m - k, n - k - 1);
            reflect(n - k - 1, m - k - 1);
        }
        check_roughly("dgebrd_", 0, m, n, 0);
    }
    EACH(k, 1, ROOM) {
        reflect(ROOM - k, ROOM - k);
        reflect(ROOM - k, ROOM);
    }
    check_roughly("dgehrd_", 0, ROOM, 1, ROOM);
    EACH(k, 1, ROOM) {
        product(ROOM - k, ROOM - k, ROOM, ROOM, false);
        EACH(turn, 0, 2) EACH(i, k, ROOM) EACH(j, k, i + 1) accumulate(&a[i][j], x[i], 1e-9);
    }
    check_roughly("dsytrd_", 0, ROOM, 0, 0);
    cholesky(ROOM);
    check_roughly("dsytrf_", 0, ROOM, 0, 0);
    invert_triangle(ROOM);
    EACH(row, 0, ROOM) substitute(ROOM, ROOM, true);
    check_roughly("dgetri_", 0, ROOM, 0, 0);
    invert_triangle(ROOM);
    EACH(i, 0, ROOM) EACH(j, 0, i + 1) EACH(k, i, ROOM) accumulate(&c[i][j], b[k][i], b[k][j]);
    check_roughly("dpotri_", 0, ROOM, 0, 0);
}

TEST(published_values_and_sizes_past_32_bits) {
    assert_int_equal(work_of("dgeqrf_", 0, 100, 100, 0, 0).flops, 1353800);
    assert_int_equal(work_of("dgetri_", 0, 100, 0, 0, 0).flops, 1323500);
    assert_int_equal(work_of("sgemm_", 0, 100000, 100000, 100000, 0).flops, 2000000000000000);
    assert_int_equal(work_of("zgemm_", 0, 2, 3, 4, 0).bytes, 16 * (8 + 12 + 6));
    assert_int_equal(work_of("dgesvd_", 0, 100, 100, 0, 0).flops, 0);
}

static uint64_t nominal_fft(Formula formula, int64_t rows, int64_t length, int64_t batch) {
    RoutineSymbol known;
    assert_true(recognise_symbol("fftw_execute", &known));
    return shape_work(&(Shape){{1, rows, length, batch},
                               {{{(char)formula}, known.routine, 'd', VARIANT_PLAIN}}})
        .flops;
}

TEST(an_fft_counts_as_radix_2_butterflies) {
    for (int64_t length = 2; length <= 4096; length *= 2) {
        uint64_t flops = 0;
        for (int64_t half = 1; half < length; half *= 2)
            for (int64_t start = 0; start < length; start += 2 * half)
                for (int64_t i = 0; i < half; i++)
                    flops += 6 + 2 + 2; /* a twiddle, a sum and a difference */
        assert_int_equal(nominal_fft(FFT_COMPLEX, 1, length, 3), 3 * flops);
        assert_int_equal(nominal_fft(FFT_REAL_TO_COMPLEX, 2, length / 2, 1), flops / 2);
    }
    for (int64_t length = 1; length < 1000000000; length = 3 * length + 1)
        assert_near((double)nominal_fft(FFT_COMPLEX, 7, length, 1),
                    35.0 * (double)length * log2(7.0 * (double)length), 0.51);
}

RUN_TESTS(CASE(level_1), CASE(level_2), CASE(level_3), CASE(factorisations_and_solvers),
          CASE(orthogonal_and_other_factorisations_to_leading_order),
          CASE(published_values_and_sizes_past_32_bits), CASE(an_fft_counts_as_radix_2_butterflies))
