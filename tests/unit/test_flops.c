/* The public helpers, against loops that count. */
#include "inprocess/api/flopwatch.h"
#include "unit.h"

#include <glib.h>

/* The places of the kernel's last tap, along one axis, that the support keeps. */
static uint64_t count_outputs(fw_support support, int64_t input, int64_t kernel, int64_t stride) {
    const int64_t first = support == FW_FULL ? 0 : support == FW_SAME ? kernel / 2 : kernel - 1;
    const int64_t end = support == FW_FULL   ? input + kernel - 1
                        : support == FW_SAME ? input + kernel / 2
                                             : input;
    uint64_t count = 0;
    for (int64_t place = first; place < end; place += stride) count++;
    return count;
}

TEST(convolutions_count_taps_times_outputs) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int trial = 0; trial < 2000; trial++) {
        const fw_support support = (fw_support)g_rand_int_range(random, 0, 3);
        const int dimensions = g_rand_int_range(random, 1, 3);
        const int64_t stride = g_rand_int_range(random, 1, 5);
        int64_t input[2];
        int64_t kernel[2];
        uint64_t products = 1;
        for (int axis = 0; axis < dimensions; axis++) {
            input[axis] = g_rand_int_range(random, 1, 40);
            kernel[axis] = g_rand_int_range(random, 1, 12);
            products *= kernel[axis] * count_outputs(support, input[axis], kernel[axis], stride);
        }
        assert_int_equal(fw_flops_convolution(FW_REAL, support, dimensions, input, kernel, stride),
                         2 * products);
        if (stride == 1)
            assert_int_equal(fw_flops_correlation(FW_COMPLEX, support, dimensions, input, kernel),
                             8 * products);
    }
}

TEST(known_counts) {
    assert_int_equal(fw_flops_fft(FW_C2C, 1, (int64_t[]){1024}, 1), 51200);
    assert_int_equal(fw_flops_fft(FW_R2C, 1, (int64_t[]){1024}, 1), 25600);
    assert_int_equal(fw_flops_fft(FW_C2R, 3, (int64_t[]){4, 16, 16}, 3), 3 * 25600);
    assert_int_equal(fw_flops_fft(FW_C2C, 1, (int64_t[]){1 << 30}, 1), UINT64_C(150) << 30);
    assert_int_equal(fw_flops_fir(FW_REAL, 100, 16, 3), 2 * 16 * 34);
    assert_int_equal(fw_flops_iir(FW_REAL, 100, 2), 1800);
    assert_int_equal(fw_flops_iir(FW_COMPLEX, 100, 2), 7600);
    assert_int_equal(fw_flops_dot(FW_COMPLEX, 100), 800);
    assert_int_equal(fw_flops_matrix_product(FW_REAL, 5000, 6000, 7000), 420000000000);
}

TEST(impossible_sizes_count_nothing) {
    assert_int_equal(fw_flops_fft(FW_C2C, 2, (int64_t[]){-4, -4}, 1), 0);
    assert_int_equal(fw_flops_fft(FW_C2C, 0, NULL, 1), 0);
    assert_int_equal(fw_flops_fir(FW_REAL, 100, 16, 0), 0);
    assert_int_equal(fw_flops_matrix_product(FW_REAL, -2, -2, 2), 0);
}

RUN_TESTS(CASE(convolutions_count_taps_times_outputs), CASE(known_counts),
          CASE(impossible_sizes_count_nothing))
