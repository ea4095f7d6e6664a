/* The strides, footprints and chains of hand-written loops. */
#include "code/counting/accesses.h"
#include "unit.h"

/* Assembles `text` as data, between NAME and NAME_end. */
#define LOOP(name, text)                                                                           \
    extern const uint8_t name[], name##_end[];                                                     \
    __asm__(".pushsection .rodata\n" #name ":\n1:\n" text "\njne 1b\nret\n" #name                  \
            "_end:\n.popsection")
#define GRAPH(name)                                                                                \
    graph_of_function((Code){{0x1000, 0x1000 + (uint64_t)(name##_end - name)}, name})

LOOP(unrolled,
     "movupd (%rsi,%rax), %xmm0; movupd 16(%rsi,%rax), %xmm1; mulsd (%rdx), %xmm0;"
     "movupd %xmm0, (%rdi,%rax); movupd %xmm1, 16(%rdi,%rax); add $32, %rax; cmp %rax, %rcx");
LOOP(column, "addsd (%rsi), %xmm0; add %rcx, %rsi; dec %rax");
LOOP(indexed, "movslq (%rdi,%rax,4), %rdx; addsd (%rsi,%rdx,8), %xmm0; inc %rax; cmp %rax, %rcx");
LOOP(chase, "mov (%rsi,%rax,8), %rax; dec %rcx");
LOOP(unoptimised,
     "mov -4(%rbp), %eax; cltq; shl $3, %rax; add %rsi, %rax; movsd (%rax), %xmm0;"
     "addsd -16(%rbp), %xmm0; movsd %xmm0, -16(%rbp); addl $1, -4(%rbp); cmp %ecx, -4(%rbp)");
LOOP(recurrence, "movapd %xmm1, %xmm2; mulsd %xmm3, %xmm2; addsd %xmm4, %xmm2; divsd %xmm5, %xmm2;"
                 "movapd %xmm2, %xmm1; addsd %xmm4, %xmm0; dec %rax");
LOOP(independent, "pxor %xmm0, %xmm0; addsd (%rsi), %xmm0; divsd %xmm1, %xmm0; sqrtpd %xmm0, %xmm0;"
                  "movsd %xmm0, (%rsi); add $8, %rsi; dec %rax");

enum { SOURCE = 0x100000, TARGET = 0x900000, STACK = 0x7f0000 };

/* Small numbers that vary, which serve as indices. */
static bool read_invented(StackMemory *memory, uint64_t address, uint64_t *word) {
    (void)memory;
    *word = (address * address / 64 + 5) % 1009;
    return true;
}

static GArray *accesses_of(FlowGraph *made) {
    g_autoptr(FlowGraph) graph = made;
    const uint64_t executions[] = {100, 1};
    Frame frame = {0x1000 | SITE_INTERRUPTED, 0xffff, {0}};
    frame.registers[RSI] = SOURCE;
    frame.registers[RDI] = TARGET;
    frame.registers[RDX] = 0x5000;
    frame.registers[RCX] = 4096;
    frame.registers[RSP] = STACK;
    frame.registers[RBP] = STACK + 32;
    uint64_t steps = 0;
    GArray *accesses = follow_addresses(
        &(LoopView){graph, executions, 0, &(StackMemory){read_invented}}, &frame, &steps);
    accesses_group(accesses);
    return accesses;
}

static void assert_kinds(GArray *made, const char *expected) {
    g_autoptr(GArray) accesses = made;
    char kinds[16] = {0};
    for (unsigned i = 0; i < MIN(accesses->len, sizeof kinds - 1); i++)
        kinds[i] = "fusi?"[AT(accesses, Access, i)->kind];
    assert_string_equal(kinds, expected);
}

TEST(each_operand_is_fixed_unit_stride_strided_or_indirect) {
    assert_kinds(accesses_of(GRAPH(unrolled)), "uufuu");
    assert_kinds(accesses_of(GRAPH(column)), "s");
    assert_kinds(accesses_of(GRAPH(indexed)), "ui");
    assert_kinds(accesses_of(GRAPH(chase)), "i");
    assert_kinds(accesses_of(GRAPH(unoptimised)), "u");
    g_autoptr(GArray) strided = accesses_of(GRAPH(column));
    assert_int_equal(AT(strided, Access, 0)->stride, 4096);
}

static void assert_chain(FlowGraph *made, const uint32_t *expected) {
    g_autoptr(FlowGraph) graph = made;
    uint32_t steps[CHAIN_KINDS];
    find_chain(graph, (const uint64_t[]){100, 1}, 0, steps);
    assert_memory_equal(steps, expected, sizeof steps);
}

TEST(only_what_one_iteration_hands_to_the_next_is_a_chain) {
    assert_chain(GRAPH(column), (uint32_t[CHAIN_KINDS]){[CHAIN_ADDS] = 1});
    assert_chain(GRAPH(unoptimised),
                 (uint32_t[CHAIN_KINDS]){[CHAIN_ADDS] = 1, [CHAIN_RELOADS] = 1});
    assert_chain(GRAPH(recurrence), (uint32_t[CHAIN_KINDS]){1, 1, 1, 0});
    assert_chain(GRAPH(independent), (uint32_t[CHAIN_KINDS]){0});
    assert_chain(GRAPH(unrolled), (uint32_t[CHAIN_KINDS]){0});
}

/* Each stream draws from one of `arrays` arrays, which lie far apart. */
static double footprint_of(GRand *random, unsigned streams, unsigned arrays, unsigned draws,
                           int bytes) {
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (unsigned s = 0; s < streams; s++) {
        GArray *addresses = ARRAY_OF(uint64_t);
        for (unsigned i = 0; i < draws; i++) {
            const uint64_t address =
                (uint64_t)(1 + i % arrays) << 36 | (uint64_t)g_rand_int_range(random, 0, bytes);
            g_array_append_val(addresses, address);
        }
        g_ptr_array_add(all, addresses);
    }
    return (double)estimate_footprint(all);
}

TEST(a_footprint_counts_each_array_once_and_not_the_gaps_between_them) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (unsigned trial = 0; trial < 50; trial++) {
        assert_near(footprint_of(random, 1, 1, 100, 16 << 10) / (16 << 10), 1, 0.25);
        assert_near(footprint_of(random, 3, 1, 100, 1 << 28) / (1 << 28), 1, 0.1);
        assert_near(footprint_of(random, 1, 4, 100, 1 << 20) / (4 << 20), 1, 0.25);
    }
    assert_exact(footprint_of(random, 2, 1, 3, 1 << 20), 0);
}

RUN_TESTS(CASE(each_operand_is_fixed_unit_stride_strided_or_indirect),
          CASE(only_what_one_iteration_hands_to_the_next_is_a_chain),
          CASE(a_footprint_counts_each_array_once_and_not_the_gaps_between_them))
