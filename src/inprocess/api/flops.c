/* The helpers that count operations. They turn sizes into those of abi/counts.c's formulas. */
#include "abi/routines.h"
#include "inprocess/api/flopwatch.h"

static int64_t times(int64_t a, int64_t b) {
    int64_t product = 0;
    if (a < 1 || b < 1) return 0;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

uint64_t fw_flops_fft(fw_transform transform, int dimensions, const int64_t *sizes, int64_t batch) {
    int64_t points = dimensions > 0;
    for (int i = 0; i < dimensions; i++) points = times(points, sizes[i]);
    return fft_flops(transform == FW_C2C, points, times(batch, 1));
}

/* Each of `count` sums of `terms` products takes a multiplication and an addition for each. */
static uint64_t sums_of_products(fw_type type, int64_t count, int64_t terms) {
    return arithmetic_flops(type == FW_COMPLEX, times(count, terms), times(count, terms));
}

static int64_t outputs(fw_support support, int64_t input, int64_t kernel, int64_t decimation) {
    const __int128 span = (__int128)input + (support == FW_FULL      ? kernel - 1
                                             : support == FW_MINIMAL ? 1 - kernel
                                                                     : 0);
    if (span < 1) return 0;
    return span > INT64_MAX ? INT64_MAX : ((int64_t)span - 1) / decimation + 1;
}

uint64_t fw_flops_convolution(fw_type type, fw_support support, int dimensions,
                              const int64_t *input, const int64_t *kernel, int64_t decimation) {
    int64_t count = dimensions > 0;
    int64_t taps = 1;
    for (int i = 0; i < dimensions; i++) {
        if (input[i] < 1 || kernel[i] < 1 || decimation < 1) return 0;
        count = times(count, outputs(support, input[i], kernel[i], decimation));
        taps = times(taps, kernel[i]);
    }
    return sums_of_products(type, count, taps);
}

uint64_t fw_flops_correlation(fw_type type, fw_support support, int dimensions,
                              const int64_t *input, const int64_t *kernel) {
    return fw_flops_convolution(type, support, dimensions, input, kernel, 1);
}

uint64_t fw_flops_fir(fw_type type, int64_t input, int64_t taps, int64_t decimation) {
    return fw_flops_convolution(type, FW_SAME, 1, &input, &taps, decimation);
}

uint64_t fw_flops_iir(fw_type type, int64_t input, int64_t sections) {
    const int64_t steps = times(input, sections);
    return arithmetic_flops(type == FW_COMPLEX, times(steps, 5), times(steps, 4));
}

uint64_t fw_flops_dot(fw_type type, int64_t n) {
    return sums_of_products(type, 1, n);
}

uint64_t fw_flops_matrix_product(fw_type type, int64_t m, int64_t n, int64_t k) {
    return sums_of_products(type, times(m, n), k);
}
