/* Which kernels this CPU and its operating system can run. */
#include "machine/probe.h"
#include "machine/shape.h"

#include <cpuid.h>

_Static_assert(TERM_OFFSET == MAX_ACCUMULATOR_BYTES / 2, "the term is the second operand");

typedef void Arithmetic(void *accumulators, const void *operands, uint64_t rounds);
Arithmetic peak_scalar_single, peak_scalar_double, peak_sse2_single, peak_sse2_double,
    peak_avx_single, peak_avx_double, peak_avx2_single, peak_avx2_double, peak_avx2_adds_single,
    peak_avx2_adds_double, peak_avx512_single, peak_avx512_double, peak_avx512_adds_single,
    peak_avx512_adds_double;

unsigned probe_arithmetic_kernels(ArithmeticKernel *kernels) {
    const bool avx = __builtin_cpu_supports("avx");
    const bool fma = avx && __builtin_cpu_supports("fma");
    const bool avx512 = __builtin_cpu_supports("avx512f");
    const struct {
        bool is_wanted;
        const char *instructions;
        Mix mix;
        unsigned floats, doubles; /* in a register */
        Arithmetic *in_single, *in_double;
    } sets[] = {
        {true, "scalar", MIX_MUL_ADD, 1, 1, peak_scalar_single, peak_scalar_double},
        {true, "sse2", MIX_MUL_ADD, 4, 2, peak_sse2_single, peak_sse2_double},
        {avx && !fma, "avx", MIX_MUL_ADD, 8, 4, peak_avx_single, peak_avx_double},
        {fma, "avx2", MIX_FMA, 8, 4, peak_avx2_single, peak_avx2_double},
        {avx512, "avx512", MIX_FMA, 16, 8, peak_avx512_single, peak_avx512_double},
        {fma, "avx2", MIX_FMA_ADD, 8, 4, peak_avx2_adds_single, peak_avx2_adds_double},
        {avx512, "avx512", MIX_FMA_ADD, 16, 8, peak_avx512_adds_single, peak_avx512_adds_double},
    };
    unsigned count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        if (!sets[i].is_wanted) continue;
        kernels[count++] =
            (ArithmeticKernel){sets[i].instructions,     sets[i].mix,     PRECISION_DOUBLE,
                               CHAINS * sets[i].doubles, STEPS_PER_ROUND, sets[i].in_double};
        kernels[count++] =
            (ArithmeticKernel){sets[i].instructions,    sets[i].mix,     PRECISION_SINGLE,
                               CHAINS * sets[i].floats, STEPS_PER_ROUND, sets[i].in_single};
    }
    return count;
}

typedef void Mover(void *data, size_t bytes, uint64_t passes);
#define TRAFFIC_KERNELS(width)                                                                     \
    Mover traffic_read_##width, traffic_read_four_##width, traffic_write_##width,                  \
        traffic_write_around_##width, traffic_copy_##width, traffic_copy_around_##width,           \
        traffic_update_##width, traffic_axpy_##width;                                              \
    static const TrafficKernel kernels_##width[MAX_TRAFFIC_KERNELS] = {                            \
        {TRAFFIC_READ, false, traffic_read_##width},                                               \
        {TRAFFIC_READ, false, traffic_read_four_##width},                                          \
        {TRAFFIC_AXPY, false, traffic_axpy_##width},                                               \
        {TRAFFIC_COPY, false, traffic_copy_##width},                                               \
        {TRAFFIC_UPDATE, false, traffic_update_##width},                                           \
        {TRAFFIC_WRITE, false, traffic_write_##width},                                             \
        {TRAFFIC_COPY, true, traffic_copy_around_##width},                                         \
        {TRAFFIC_WRITE, true, traffic_write_around_##width}}
TRAFFIC_KERNELS(16);
TRAFFIC_KERNELS(32);
TRAFFIC_KERNELS(64);

unsigned probe_traffic_widths(void) {
    return __builtin_cpu_supports("avx512f") ? 3 : __builtin_cpu_supports("avx") ? 2 : 1;
}

const TrafficKernel *probe_traffic_kernels(unsigned width) {
    static const TrafficKernel *const narrowest_first[] = {kernels_16, kernels_32, kernels_64};
    return narrowest_first[probe_traffic_widths() - 1 - width];
}

void probe_relax(void) {
    __builtin_ia32_pause();
}

/* A hypervisor may give one brand string to several generations, so the numbers count too. */
char *probe_cpu_name(void) {
    enum { BRAND_PARTS = 3 };
    const unsigned brand_leaf = 0x80000002;
    unsigned brand[4 * BRAND_PARTS + 1] = {0};
    for (size_t i = 0; i < BRAND_PARTS; i++) {
        unsigned *part = brand + 4 * i;
        __get_cpuid(brand_leaf + (unsigned)i, part, part + 1, part + 2, part + 3);
    }
    unsigned signature = 0;
    unsigned unused = 0;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    const unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    const unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    g_autofree char *name = g_str_to_ascii(g_strstrip((char *)brand), "C");
    return g_strdup_printf("%s (family %u, model %u)", *name ? name : "x86-64", family, model);
}
