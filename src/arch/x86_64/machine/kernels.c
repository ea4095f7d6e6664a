/* Which kernels this CPU and its operating system can run. */
#include "machine/probe.h"
#include "machine/shape.h"

#include <cpuid.h>
#include <string.h>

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

int probe_vector_bits(const char *instructions) {
    static const struct {
        const char *name;
        int bits;
    } sets[] = {{"scalar", 0}, {"sse2", 128}, {"avx", 256}, {"avx2", 256}, {"avx512", 512}};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        if (strcmp(instructions, sets[i].name) == 0) return sets[i].bits;
    return -1;
}

Arithmetic cost_dependent_add, cost_dependent_multiply, cost_dependent_fma, cost_dependent_divide,
    cost_store_to_load, cost_scalar_single, cost_scalar_double, cost_sse2_single, cost_sse2_double,
    cost_avx_single, cost_avx_double, cost_avx512_single, cost_avx512_double, cost_instruction,
    cost_load;

unsigned probe_cost_kernels(CostKernel *kernels) {
    enum { STEPS = CHAINS * STEPS_PER_ROUND, MIXED_INSTRUCTIONS = 3 };
    static Arithmetic *const singles[] = {cost_sse2_single, cost_avx_single, cost_avx512_single};
    static Arithmetic *const doubles[] = {cost_sse2_double, cost_avx_double, cost_avx512_double};
    const unsigned widest = probe_traffic_widths() - 1;
    const bool fma = __builtin_cpu_supports("avx") && __builtin_cpu_supports("fma");
    const CostKernel all[] = {
        {COST_DEPENDENT_ADD, PRECISION_DOUBLE, STEPS, cost_dependent_add},
        {COST_DEPENDENT_MULTIPLY, PRECISION_DOUBLE, STEPS,
         fma ? cost_dependent_fma : cost_dependent_multiply},
        {COST_DEPENDENT_DIVIDE, PRECISION_DOUBLE, STEPS, cost_dependent_divide},
        {COST_STORE_TO_LOAD, PRECISION_DOUBLE, STEPS, cost_store_to_load},
        {COST_SINGLE_DIVIDE, PRECISION_SINGLE, STEPS, cost_scalar_single},
        {COST_DOUBLE_DIVIDE, PRECISION_DOUBLE, STEPS, cost_scalar_double},
        {COST_SINGLE_VECTOR_DIVIDE, PRECISION_SINGLE, STEPS * (4U << widest), singles[widest]},
        {COST_DOUBLE_VECTOR_DIVIDE, PRECISION_DOUBLE, STEPS * (2U << widest), doubles[widest]},
        {COST_INSTRUCTION, PRECISION_DOUBLE, STEPS * MIXED_INSTRUCTIONS, cost_instruction},
        {COST_LOAD, PRECISION_DOUBLE, STEPS, cost_load},
    };
    memcpy(kernels, all, sizeof all);
    return G_N_ELEMENTS(all);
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
