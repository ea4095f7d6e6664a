/* Cases that the proofs in tests/proof do not reach. */
#include "code/isa/analysis.h"

#include "assembled.h"
#include "unit.h"

#define CODE(text) (&(Code){{0x1000, 0x1000 + sizeof(text) - 1}, (const uint8_t *)(text)})

TEST(stripped_code_splits_into_functions) {
    const Code *code = CODE("\x50\xe8\x0a\x00\x00\x00\x58\xc3" /* calls the third */
                            "\x90\x90"                         /* padding */
                            "\x74\x01\xc3\xeb\x01\xcc" /* an early return, then a tail call */
                            "\x53\xff\xe0"             /* a switch... */
                            "\x5b\xc3"                 /* ...whose first case returns */
                            "\xeb\xfa");               /* ...and whose second loops back */
    g_autoptr(GArray) starts = ARRAY_OF(uint64_t);
    g_autoptr(GArray) found = discover_functions(code, code->range, starts);
    const Range expected[] = {{0x1000, 0x1008}, {0x100a, 0x100f}, {0x1010, 0x1017}};
    assert_int_equal(found->len, G_N_ELEMENTS(expected));
    assert_memory_equal(found->data, expected, sizeof expected);
}

TEST(code_that_is_not_entered_by_a_call_gets_no_rules_from_its_entry) {
    const Code *code = CODE("\x48\x83\xc4\x18\x5b\xc3"); /* add $24, %rsp; pop %rbx; ret */
    g_autoptr(GArray) rows = analyse_from_entry(code, code->range);
    assert_int_equal(rows->len, 0);
    const Rule rule = analyse_to_return(code, code->range, 0x1000 | SITE_INTERRUPTED);
    assert_true(rule.cfa.base == RSP && rule.cfa.offset == 40);
    assert_true(rule.preserved[1].kind == PLACE_MEMORY && rule.preserved[1].offset == -16);
}

TEST(a_return_after_a_call_that_never_returns_is_not_ours) {
    const Code *code =
        CODE("\xe8\x00\x10\x00\x00\x53\x5b\xc3"); /* call abort; then the next function */
    assert_int_equal(analyse_to_return(code, code->range, 0x1000 | SITE_INTERRUPTED).kind,
                     RULE_NONE);
}

TEST(random_bytes_give_rows_within_their_range) {
    /* Stack and branch opcodes, so that the analysis gets somewhere. */
    static const uint8_t likely[] = {0x48, 0x48, 0x83, 0x89, 0x8b, 0x81, 0xec, 0xe4,
                                     0xe5, 0xc4, 0x24, 0x53, 0x55, 0x5b, 0x5d, 0x74,
                                     0xeb, 0x02, 0xf0, 0xff, 0xd0, 0xe0, 0xc9, 0xc3};
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(GArray) starts = ARRAY_OF(uint64_t);
    unsigned answered = 0;
    for (int trial = 0; trial < 3000; trial++) {
        uint8_t bytes[96];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = g_rand_int_range(random, 0, 8) ? likely[g_rand_int(random) % sizeof likely]
                                                      : (uint8_t)g_rand_int(random);
        const Code code = {{0x1000, 0x1000 + sizeof bytes}, bytes};
        g_autoptr(GArray) rows = analyse_from_entry(&code, code.range);
        for (unsigned i = 0; i < rows->len; i++)
            assert_true(range_has(code.range, AT(rows, RuleRow, i)->start));
        g_autoptr(GArray) functions = discover_functions(&code, code.range, starts);
        for (unsigned i = 1; i < functions->len; i++)
            assert_true(AT(functions, Range, i - 1)->end <= AT(functions, Range, i)->start);
        answered +=
            analyse_to_return(&code, code.range, 0x1000 | SITE_INTERRUPTED).kind == RULE_CALL;
    }
    assert_true(answered > 30);
}

static bool ends_planted(Code code) {
    return is_planted_return(&code, code.range, code.range.end - 1);
}

TEST(a_planted_return_is_handed_out_and_never_run) {
    assert_true(ends_planted(ASSEMBLED("lea 1f(%rip), %rcx; mov %rcx, (%rdi); ret; 1: hlt")));
    assert_false(ends_planted(ASSEMBLED("lea 1f(%rip), %rcx; ret; call *%rax; 1: hlt")));
    assert_false(ends_planted(ASSEMBLED("mov %rcx, (%rdi); ret; hlt")));
    assert_false(ends_planted(ASSEMBLED("lea 1f(%rip), %rcx; mov %rcx, (%rdi); 1: hlt")));
    assert_false(ends_planted(ASSEMBLED("lea 1f(%rip), %rcx; jmp *%rcx; ret; 1: hlt")));
    assert_false(ends_planted(ASSEMBLED("lea 1f(%rip), %rcx; jz 1f; ret; 1: hlt")));
}

RUN_TESTS(CASE(a_planted_return_is_handed_out_and_never_run),
          CASE(stripped_code_splits_into_functions),
          CASE(code_that_is_not_entered_by_a_call_gets_no_rules_from_its_entry),
          CASE(a_return_after_a_call_that_never_returns_is_not_ours),
          CASE(random_bytes_give_rows_within_their_range))
