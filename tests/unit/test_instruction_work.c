/* The work of single instructions. Each value comes from the manuals' account of the instruction.
 */
#include "assembled.h"
#include "code/isa/arithmetic.h"
#include "unit.h"

#include <string.h>

/* The flops of an instruction, under their precision and their width. */
#define SINGLE(width, flops) [COUNT_SINGLE] = (flops), [COUNT_##width] = (flops)
#define DOUBLE(width, flops) [COUNT_DOUBLE] = (flops), [COUNT_##width] = (flops)
#define FUSED(flops) [COUNT_FUSED] = (flops)
#define DIVIDES(flops) [COUNT_DIVIDES] = (flops)
#define LOADS(bytes) [COUNT_LOADED] = (bytes)
#define STORES(bytes) [COUNT_STORED] = (bytes)
#define UNCOUNTED [COUNT_UNCOUNTED] = 1
#define NOTHING [COUNT_LOADED] = 0
#define WORK(...) ((CodeWork){{__VA_ARGS__}})

#define FIXED(text, ...) check(text, ASSEMBLED(text), WORK(__VA_ARGS__), (Amount){0}, WORK(NOTHING))
/* The last arguments are the work of each lane that k3 leaves on. */
#define MASKED(text, lanes, fixed, ...)                                                            \
    check(text, ASSEMBLED(text), WORK(fixed),                                                      \
          (Amount){AMOUNT_BY_MASK, ZYDIS_REGISTER_K3, lanes, 0}, WORK(__VA_ARGS__))
#define BY_SIGNS(text, mask, lanes, bits, each)                                                    \
    check(text, ASSEMBLED(text), WORK(NOTHING),                                                    \
          (Amount){AMOUNT_BY_SIGNS, ZYDIS_REGISTER_##mask, lanes, bits}, WORK(each))
/* Each repetition is one more instruction. */
#define REPEATED(text, ...)                                                                        \
    check(text, ASSEMBLED(text), WORK(NOTHING), (Amount){AMOUNT_BY_RCX, ZYDIS_REGISTER_RCX, 0, 0}, \
          WORK([COUNT_INSTRUCTIONS] = 1, __VA_ARGS__))

static unsigned faults;

static void compare(const char *text, const char *part, const CodeWork *found,
                    const CodeWork *truth) {
    for (unsigned i = 0; i < COUNT_KINDS; i++) {
        if (found->of[i] == truth->of[i]) continue;
        print_error("%s: %s count %u is %ld, not %ld\n", text, part, i, found->of[i], truth->of[i]);
        faults++;
    }
}

static void check(const char *text, Code code, CodeWork fixed, Amount amount, CodeWork each) {
    Instruction instruction;
    if (!decode(&code, ASSEMBLED_AT, &instruction) || instruction.next != code.range.end)
        fail_msg("%s is not one instruction", text);
    const InstructionWork found = instruction_work(&instruction);
    fixed.of[COUNT_INSTRUCTIONS] = 1;
    compare(text, "fixed", &found.fixed, &fixed);
    compare(text, "varying", &found.each, &each);
    if (memcmp(&found.amount, &amount, sizeof amount) != 0) {
        print_error("%s: amount %u of %u lanes\n", text, found.amount.kind, found.amount.lanes);
        faults++;
    }
    const bool has_arithmetic =
        code_work_flops(&fixed) || code_work_flops(&each) || fixed.of[COUNT_UNCOUNTED];
    assert_int_equal(is_arithmetic(&instruction), has_arithmetic);
}

/* A test lists all of its faults before it fails. */
static void assert_no_faults(void) {
    const unsigned count = faults;
    faults = 0;
    assert_int_equal(count, 0);
}

TEST(a_flop_is_one_lane) {
    FIXED("addss %xmm1, %xmm0", SINGLE(SCALAR, 1));
    FIXED("subsd (%rax), %xmm0", DOUBLE(SCALAR, 1), LOADS(8));
    FIXED("vmulss (%rax), %xmm1, %xmm0", SINGLE(SCALAR, 1), LOADS(4));
    FIXED("mulps (%rax), %xmm0", SINGLE(128_BITS, 4), LOADS(16));
    FIXED("addpd %xmm1, %xmm0", DOUBLE(128_BITS, 2));
    FIXED("vsubps %ymm2, %ymm1, %ymm0", SINGLE(256_BITS, 8));
    FIXED("vmulpd (%rax), %ymm1, %ymm0", DOUBLE(256_BITS, 4), LOADS(32));
    FIXED("vaddps (%rax), %zmm1, %zmm0", SINGLE(512_BITS, 16), LOADS(64));
    FIXED("vaddpd {rz-sae}, %zmm2, %zmm1, %zmm0", DOUBLE(512_BITS, 8));
    FIXED("vaddsd {rz-sae}, %xmm2, %xmm1, %xmm0", DOUBLE(SCALAR, 1));
    FIXED("vmulpd %ymm22, %ymm21, %ymm20", DOUBLE(256_BITS, 4));
    FIXED("divsd %xmm1, %xmm0", DOUBLE(SCALAR, 1), DIVIDES(1));
    FIXED("vdivps %ymm2, %ymm1, %ymm0", SINGLE(256_BITS, 8), DIVIDES(8));
    FIXED("sqrtss (%rax), %xmm0", SINGLE(SCALAR, 1), DIVIDES(1), LOADS(4));
    FIXED("vsqrtpd %zmm1, %zmm0", DOUBLE(512_BITS, 8), DIVIDES(8));
    assert_no_faults();
}

TEST(a_fused_multiply_add_is_two) {
    FIXED("vfmadd132ss %xmm2, %xmm1, %xmm0", SINGLE(SCALAR, 2), FUSED(2));
    FIXED("vfnmsub213sd (%rax), %xmm1, %xmm0", DOUBLE(SCALAR, 2), FUSED(2), LOADS(8));
    FIXED("vfmsub231pd %xmm2, %xmm1, %xmm0", DOUBLE(128_BITS, 4), FUSED(4));
    FIXED("vfnmadd231ps (%rax), %ymm1, %ymm0", SINGLE(256_BITS, 16), FUSED(16), LOADS(32));
    FIXED("vfmaddsub213pd %ymm2, %ymm1, %ymm0", DOUBLE(256_BITS, 8), FUSED(8));
    FIXED("vfmsubadd132ps %zmm2, %zmm1, %zmm0", SINGLE(512_BITS, 32), FUSED(32));
    FIXED("vfmaddsd %xmm3, %xmm2, %xmm1, %xmm0", DOUBLE(SCALAR, 2), FUSED(2));
    FIXED("vfnmsubss (%rax), %xmm2, %xmm1, %xmm0", SINGLE(SCALAR, 2), FUSED(2), LOADS(4));
    FIXED("vfmaddpd %ymm3, (%rax), %ymm1, %ymm0", DOUBLE(256_BITS, 8), FUSED(8), LOADS(32));
    FIXED("vfmsubaddps %xmm3, %xmm2, %xmm1, %xmm0", SINGLE(128_BITS, 8), FUSED(8));
    assert_no_faults();
}

TEST(horizontal_sums_and_dot_products) {
    FIXED("haddpd %xmm1, %xmm0", DOUBLE(128_BITS, 2));
    FIXED("vhsubps (%rax), %ymm1, %ymm0", SINGLE(256_BITS, 8), LOADS(32));
    FIXED("addsubps %xmm1, %xmm0", SINGLE(128_BITS, 4));
    FIXED("dppd $0x31, %xmm1, %xmm0", DOUBLE(128_BITS, 2 + 1));
    FIXED("dppd $0xd1, %xmm1, %xmm0", DOUBLE(128_BITS, 1 + 1));
    FIXED("dpps $0x71, (%rax), %xmm0", SINGLE(128_BITS, 3 + 3), LOADS(16));
    FIXED("vdpps $0xff, %ymm2, %ymm1, %ymm0", SINGLE(256_BITS, 8 + 6));
    assert_no_faults();
}

TEST(comparisons_conversions_and_moves_have_no_flops) {
    FIXED("cmpltpd (%rax), %xmm0", LOADS(16));
    FIXED("ucomisd (%rax), %xmm0", LOADS(8));
    FIXED("vmaxps (%rax), %ymm1, %ymm0", LOADS(32));
    FIXED("minsd %xmm1, %xmm0", NOTHING);
    FIXED("cvtsi2sdl (%rax), %xmm0", LOADS(4));
    FIXED("vcvtps2pd (%rax), %ymm0", LOADS(16));
    FIXED("vcvtps2ph $0, %ymm0, (%rax)", STORES(16));
    FIXED("vroundpd $1, %ymm1, %ymm0", NOTHING);
    FIXED("rsqrtps %xmm1, %xmm0", NOTHING);
    FIXED("vrcp14pd %zmm1, %zmm0", NOTHING);
    FIXED("andpd (%rax), %xmm0", LOADS(16));
    FIXED("paddd %xmm1, %xmm0", NOTHING);
    FIXED("vpmaddwd %ymm2, %ymm1, %ymm0", NOTHING);
    FIXED("movsd (%rax), %xmm0", LOADS(8));
    FIXED("movhpd %xmm0, (%rax)", STORES(8));
    FIXED("movddup (%rax), %xmm0", LOADS(8));
    FIXED("vmovddup (%rax), %ymm0", LOADS(32));
    FIXED("unpcklpd (%rax), %xmm0", LOADS(16));
    FIXED("vmovntpd %zmm0, (%rax)", STORES(64));
    FIXED("vinsertf128 $1, (%rax), %ymm1, %ymm0", LOADS(16));
    FIXED("extractps $1, %xmm0, (%rax)", STORES(4));
    FIXED("pmovzxbd (%rax), %xmm0", LOADS(4));
    assert_no_faults();
}

TEST(a_broadcast_loads_its_source_once) {
    FIXED("vbroadcastsd (%rax), %ymm0", LOADS(8));
    FIXED("vbroadcastf128 (%rax), %ymm0", LOADS(16));
    FIXED("vbroadcastss (%rax), %zmm0{%k3}", LOADS(4));
    FIXED("vbroadcastf64x4 (%rax), %zmm0{%k3}", LOADS(32));
    FIXED("vmulpd (%rax){1to8}, %zmm1, %zmm0", DOUBLE(512_BITS, 8), LOADS(8));
    FIXED("vpaddd (%rax){1to16}, %zmm1, %zmm0{%k3}", LOADS(4));
    MASKED("vfmadd231ps (%rax){1to8}, %ymm1, %ymm0{%k3}", 8, LOADS(4), SINGLE(256_BITS, 2),
           FUSED(2));
    assert_no_faults();
}

TEST(masked_lanes_count_one_by_one) {
    MASKED("vaddpd %zmm2, %zmm1, %zmm0{%k3}", 8, NOTHING, DOUBLE(512_BITS, 1));
    MASKED("vmulps (%rax), %zmm1, %zmm0{%k3}{z}", 16, NOTHING, SINGLE(512_BITS, 1), LOADS(4));
    MASKED("vsqrtpd (%rax), %xmm0{%k3}", 2, NOTHING, DOUBLE(128_BITS, 1), DIVIDES(1), LOADS(8));
    MASKED("vsubsd (%rax), %xmm1, %xmm0{%k3}{z}", 1, NOTHING, DOUBLE(SCALAR, 1), LOADS(8));
    MASKED("vmovupd (%rax), %zmm0{%k3}{z}", 8, NOTHING, LOADS(8));
    MASKED("vmovups %ymm0, (%rax){%k3}", 8, NOTHING, STORES(4));
    MASKED("vmovss %xmm0, (%rax){%k3}", 1, NOTHING, STORES(4));
    MASKED("vmovdqu16 (%rax), %zmm0{%k3}", 32, NOTHING, LOADS(2));
    MASKED("vmovdqu8 %zmm0, (%rax){%k3}", 64, NOTHING, STORES(1));
    MASKED("vcmpltpd (%rax), %zmm0, %k1{%k3}", 8, NOTHING, LOADS(8));
    MASKED("vcvtps2pd (%rax), %zmm0{%k3}", 8, NOTHING, LOADS(4));
    MASKED("vcvtpd2ps (%rax), %ymm0{%k3}", 8, NOTHING, LOADS(8));
    MASKED("vpmovqd %zmm0, (%rax){%k3}", 8, NOTHING, STORES(4));
    MASKED("vpdpbusd (%rax), %zmm1, %zmm0{%k3}", 16, NOTHING, LOADS(4));
    MASKED("vpdpwssd (%rax), %ymm1, %ymm0{%k3}", 8, NOTHING, LOADS(4));
    MASKED("vpandq (%rax), %zmm1, %zmm0{%k3}", 8, NOTHING, LOADS(8));
    MASKED("vextractf64x4 $1, %zmm0, (%rax){%k3}", 4, NOTHING, STORES(8));
    MASKED("vcompresspd %zmm0, (%rax){%k3}", 8, NOTHING, STORES(8));
    MASKED("vexpandps (%rax), %ymm0{%k3}{z}", 8, NOTHING, LOADS(4));
    MASKED("vpcompressb %zmm0, (%rax){%k3}", 64, NOTHING, STORES(1));
    FIXED("vcompresspd %zmm0, (%rax)", STORES(64));
    FIXED("vcompresspd %zmm0, %zmm1{%k3}", NOTHING);
    FIXED("vpermpd (%rax), %zmm1, %zmm0{%k3}", LOADS(64)); /* any lane may need any element */
    BY_SIGNS("vmaskmovpd (%rax), %ymm5, %ymm0", YMM5, 4, 64, LOADS(8));
    BY_SIGNS("vmaskmovps %xmm0, %xmm5, (%rax)", XMM5, 4, 32, STORES(4));
    BY_SIGNS("vpmaskmovd (%rax), %ymm9, %ymm0", YMM9, 8, 32, LOADS(4));
    BY_SIGNS("vpmaskmovq %xmm0, %xmm5, (%rax)", XMM5, 2, 64, STORES(8));
    assert_no_faults();
}

TEST(gathers_and_scatters_move_an_element_for_each_lane) {
    BY_SIGNS("vgatherdpd %xmm5, (%rax,%xmm1,8), %xmm0", XMM5, 2, 64, LOADS(8));
    BY_SIGNS("vgatherdpd %ymm5, (%rax,%xmm1,8), %ymm0", YMM5, 4, 64, LOADS(8));
    BY_SIGNS("vgatherqpd %ymm5, (%rax,%ymm1,8), %ymm0", YMM5, 4, 64, LOADS(8));
    BY_SIGNS("vgatherdps %ymm5, (%rax,%ymm1,4), %ymm0", YMM5, 8, 32, LOADS(4));
    BY_SIGNS("vgatherqps %xmm5, (%rax,%xmm1,4), %xmm0", XMM5, 2, 32, LOADS(4));
    BY_SIGNS("vpgatherqd %xmm5, (%rax,%ymm1,4), %xmm0", XMM5, 4, 32, LOADS(4));
    BY_SIGNS("vpgatherdq %xmm5, (%rax,%xmm1,8), %xmm0", XMM5, 2, 64, LOADS(8));
    MASKED("vgatherdpd (%rax,%ymm1,8), %zmm0{%k3}", 8, NOTHING, LOADS(8));
    MASKED("vgatherdps (%rax,%zmm1,4), %zmm0{%k3}", 16, NOTHING, LOADS(4));
    MASKED("vgatherqps (%rax,%zmm1,4), %ymm0{%k3}", 8, NOTHING, LOADS(4));
    MASKED("vpgatherqd (%rax,%xmm1,4), %xmm0{%k3}", 2, NOTHING, LOADS(4));
    MASKED("vscatterdpd %xmm0, (%rax,%xmm1,8){%k3}", 2, NOTHING, STORES(8));
    MASKED("vscatterqpd %zmm0, (%rax,%zmm1,8){%k3}", 8, NOTHING, STORES(8));
    MASKED("vscatterqps %xmm0, (%rax,%ymm1,4){%k3}", 4, NOTHING, STORES(4));
    MASKED("vpscatterdd %zmm0, (%rax,%zmm1,4){%k3}", 16, NOTHING, STORES(4));
    assert_no_faults();
}

/* Assemblers before 2021 lack half precision and tiles, so those are given as bytes. */
TEST(other_arithmetic_is_noted_and_not_counted) {
    FIXED("faddp", UNCOUNTED);
    FIXED("fmull (%rax)", UNCOUNTED, LOADS(8));
    FIXED("fidivrl (%rax)", UNCOUNTED, LOADS(4));
    FIXED("fsubrs (%rax)", UNCOUNTED, LOADS(4));
    FIXED("fsqrt", UNCOUNTED);
    FIXED("fldt (%rax)", LOADS(10));
    FIXED("fstpl (%rax)", STORES(8));
    FIXED("fxch", NOTHING);
    FIXED("vdpbf16ps %zmm2, %zmm1, %zmm0", UNCOUNTED);
    FIXED(".byte 0x62, 0xf5, 0x74, 0x48, 0x58, 0x00", UNCOUNTED, LOADS(64)); /* vaddph */
    FIXED(".byte 0x62, 0xf6, 0x75, 0x08, 0xb9, 0xc2", UNCOUNTED);            /* vfmadd231sh */
    FIXED(".byte 0x62, 0xf6, 0x76, 0x48, 0xd6, 0xc2", UNCOUNTED);            /* vfmulcph */
    FIXED(".byte 0x62, 0xf5, 0x74, 0x48, 0x5f, 0xc2", NOTHING);              /* vmaxph */
    FIXED(".byte 0xc4, 0xe2, 0x6a, 0x5c, 0xc1", UNCOUNTED);                  /* tdpbf16ps */
    assert_no_faults();
}

TEST(the_stack_is_memory_too) {
    FIXED("push %rax", STORES(8));
    FIXED("push $1", STORES(8));
    FIXED("pushw $1", STORES(2));
    FIXED("pushq (%rax)", LOADS(8), STORES(8));
    FIXED("pop %rax", LOADS(8));
    FIXED("pushfq", STORES(8));
    FIXED("call 1f; 1:", STORES(8));
    FIXED("call *(%rax)", LOADS(8), STORES(8));
    FIXED("jmp *(%rax)", LOADS(8));
    FIXED("jmp *%rax", NOTHING);
    FIXED("ret", LOADS(8));
    FIXED("leave", LOADS(8));
    assert_no_faults();
}

TEST(integer_and_string_instructions) {
    FIXED("addl $1, (%rax)", LOADS(4), STORES(4));
    FIXED("cmpw $1, (%rax)", LOADS(2));
    FIXED("divq (%rax)", LOADS(8));
    FIXED("cmovz (%rax), %rcx", LOADS(8));
    FIXED("setz (%rax)", STORES(1));
    FIXED("xchg %rcx, (%rax)", LOADS(8), STORES(8));
    FIXED("lock cmpxchg16b (%rax)", LOADS(16), STORES(16));
    FIXED("movabs 0x1122334455667788, %al", LOADS(1));
    FIXED("movsq", LOADS(8), STORES(8));
    FIXED("cmpsl", LOADS(8));
    FIXED("rep ret", LOADS(8));
    FIXED("pause", NOTHING);
    REPEATED("rep movsb", LOADS(1), STORES(1));
    REPEATED("rep movsl", LOADS(4), STORES(4));
    REPEATED("rep stosq", STORES(8));
    REPEATED("repe cmpsb", LOADS(2));
    REPEATED("repne scasw", LOADS(2));
    assert_no_faults();
}

TEST(naming_memory_is_not_moving_it) {
    FIXED("nop", NOTHING);
    FIXED("nopw 0(%rax,%rax)", NOTHING);
    FIXED("endbr64", NOTHING);
    FIXED("lea 8(%rax,%rcx), %rdx", NOTHING);
    FIXED("prefetcht0 (%rax)", NOTHING);
    FIXED("prefetchnta (%rax)", NOTHING);
    FIXED("prefetchw (%rax)", NOTHING);
    FIXED(".byte 0x62, 0xf2, 0x7d, 0x4b, 0xc6, 0x0c, 0x88", NOTHING); /* vgatherpf0dps */
    FIXED("clflush (%rax)", NOTHING);
    FIXED("clflushopt (%rax)", NOTHING);
    FIXED("clwb (%rax)", NOTHING);
    FIXED("cldemote (%rax)", NOTHING);
    assert_no_faults();
}

/* How much xsave moves depends on the processor. Its legacy area and header always count. */
TEST(saving_the_processors_state) {
    FIXED("stmxcsr (%rax)", STORES(4));
    FIXED("fxsave (%rax)", STORES(512));
    FIXED("fxrstor (%rax)", LOADS(512));
    FIXED("xsave (%rax)", STORES(512 + 64));
    FIXED("xsaveopt64 (%rax)", STORES(512 + 64));
    FIXED("xsavec (%rax)", STORES(512 + 64));
    FIXED("xrstor (%rax)", LOADS(512 + 64));
    assert_no_faults();
}

TEST(an_instruction_on_its_own_has_all_lanes_on) {
    const Code code = ASSEMBLED("vfmadd231pd (%rax), %zmm1, %zmm0{%k3}; .byte 6");
    uint64_t at = ASSEMBLED_AT;
    const CodeWork masked = work_of_instruction(&code, &at);
    assert_int_equal(code_work_flops(&masked), 16);
    assert_int_equal(code_work_bytes(&masked), 64);
    assert_int_equal(work_of_instruction(&code, &at).of[COUNT_INSTRUCTIONS], 0);
    assert_int_equal(at, code.range.end);
}

RUN_TESTS(CASE(a_flop_is_one_lane), CASE(a_fused_multiply_add_is_two),
          CASE(horizontal_sums_and_dot_products),
          CASE(comparisons_conversions_and_moves_have_no_flops),
          CASE(a_broadcast_loads_its_source_once), CASE(masked_lanes_count_one_by_one),
          CASE(gathers_and_scatters_move_an_element_for_each_lane),
          CASE(other_arithmetic_is_noted_and_not_counted), CASE(the_stack_is_memory_too),
          CASE(integer_and_string_instructions), CASE(naming_memory_is_not_moving_it),
          CASE(saving_the_processors_state), CASE(an_instruction_on_its_own_has_all_lanes_on))
