/* Symbols' spellings, which entries can be redirected, and which loops are waiting. */
#include "code/isa/analysis.h"
#include "code/names/routine_names.h"

#include "unit.h"

TEST(every_spelling_names_its_routine) {
    static const struct {
        const char *symbol, *name;
        Passing passing;
        bool is_wide;
    } spellings[] = {{"dgemm_", "dgemm", PASSES_REFERENCES, false},
                     {"DGEMM_64", "dgemm", PASSES_REFERENCES, true},
                     {"dgemm__", "dgemm", PASSES_REFERENCES, false},
                     {"dgemm_64_", "dgemm", PASSES_REFERENCES, true},
                     {"dgemm_64", "dgemm", PASSES_REFERENCES, true},
                     {"scipy_dgemm_64_", "dgemm", PASSES_REFERENCES, true},
                     {"scipy_cblas_dgemm", "dgemm", PASSES_VALUES, false},
                     {"cblas_dgemm64_", "dgemm", PASSES_VALUES, true},
                     {"cblas_zdotc_sub_64", "zdotc", PASSES_VALUES, true},
                     {"izamax_@@V1", "izamax", PASSES_REFERENCES, false},
                     {"LAPACKE_sgetrf", "sgetrf", PASSES_NO_WORKSPACE, false},
                     {"scipy_LAPACKE_zheev_work64_", "zheev", PASSES_VALUES, true},
                     {"fftwf_execute_dft_r2c", "fft", PASSES_VALUES, false},
                     {"dfftw_plan_dft_1d__", "fft_plan", PASSES_REFERENCES, false},
                     {"fftw_plan_guru64_r2r", "fft_plan", PASSES_VALUES, true}};
    RoutineSymbol known;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        assert_true(recognise_symbol(spellings[i].symbol, &known));
        g_autofree char *name = routine_name(known.routine, known.precision);
        assert_string_equal(name, spellings[i].name);
        assert_int_equal(known.passing, spellings[i].passing);
        assert_int_equal(known.is_wide, spellings[i].is_wide);
    }
    assert_int_equal(recognise_symbol("daxpy", &known), SPELLING_BARE);
    static const char *const others[] = {"",
                                         "_",
                                         "dgemm_nn",
                                         "dgemm_kernel_HASWELL",
                                         "cblas_dgetrf",
                                         "LAPACKE_dgemm",
                                         "fftw_",
                                         "fftwl_execute",
                                         "main_",
                                         "zdot_"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_false(recognise_symbol(others[i], &known));
}

#define CODE(bytes) (&(Code){{0x1000, 0x1000 + sizeof(bytes) - 1}, (const uint8_t *)(bytes)})

static bool can_redirect(const Code *code, uint64_t size) {
    Detour detour;
    return plan_detour(code, (Range){0x1000, 0x1000 + size}, &detour);
}

TEST(an_entry_is_moved_only_when_that_is_safe) {
    assert_true(can_redirect(CODE("\x55\x48\x89\xe5\x53\x5b\x5d\xc3"), 8));
    assert_true(can_redirect(CODE("\xc3\x0f\x1f\x40\x00\x55"), 1)); /* ret, and padding */
    assert_false(
        can_redirect(CODE("\xc3\x55\x48\x89\xe5\xc3"), 1)); /* ret, and the next function */
    assert_false(
        can_redirect(CODE("\x31\xc0\xff\xc0\xff\xcf\x75\xfa\xc3"), 9));  /* a loop from byte 2 */
    assert_false(can_redirect(CODE("\x53\xff\xd6\x5b\x90\xc3"), 6));     /* call rsi */
    assert_false(can_redirect(CODE("\xe3\x04\x90\x90\x90\x90\xc3"), 7)); /* jrcxz */
}

static bool any_call(Target target, void *yields) {
    (void)target;
    return *(const bool *)yields;
}

static bool spins(const Code *code, bool calls_yield) {
    return is_spinning(code, code->range.start, any_call, &calls_yield);
}

TEST(waiting_loops_are_told_from_working_ones) {
    assert_true(spins(CODE("\xf3\x90\xff\xc9\x75\xfa"), false));         /* pause, counting down */
    assert_true(spins(CODE("\x48\x8b\x07\x48\x85\xc0\x74\xf8"), false)); /* while (!*flag) */
    assert_true(spins(CODE("\xe8\0\0\0\0\xeb\xf9"), true)); /* for (;;) sched_yield() */
    assert_false(spins(CODE("\xe8\0\0\0\0\xeb\xf9"), false));
    assert_false(spins(CODE("\x48\x8b\x00\x48\x85\xc0\x75\xf8"), false)); /* p = p->next */
    assert_false(spins(CODE("\x03\x07\xff\xc9\x75\xfa"), false));         /* sum += *p */
    assert_false(spins(CODE("\xf2\x0f\x58\x07\xeb\xfa"), false));         /* addsd */
    assert_false(spins(CODE("\xff\x07\x75\xfc"), false));                 /* ++*p */
}

RUN_TESTS(CASE(every_spelling_names_its_routine), CASE(an_entry_is_moved_only_when_that_is_safe),
          CASE(waiting_loops_are_told_from_working_ones))
