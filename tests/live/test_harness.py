"""The harness's assertions fail when they should, on invented recordings."""

import unittest

from harness import Case, parallel
from invented import invent
from needs import NEEDS


@parallel
class Harness(Case):
    def verdict(self, stacks, check):
        """What CTest would show for a test that makes this check of these milliseconds, each of them a sample."""
        class Trial(Case):
            def runTest(self):
                invent(self.folder / "out.fwp", stacks)
                check(self)

        result = Trial().run(unittest.TestResult())
        self.assertEqual(result.errors, [])
        return "fails" if result.failures else "skips" if result.skipped else "passes"

    def times(self, work_ms, rest_ms, **truths):
        return self.verdict({("work",): work_ms, ("rest",): rest_ms}, lambda case: case.assert_times(truths))

    def test_right_times_pass(self):
        self.assertEqual(self.times(500, 500, work=0.52, absent=0), "passes")
        self.assertEqual(self.times(299, 1, work=0.3), "passes")

    def test_wrong_times_fail(self):
        self.assertEqual(self.times(500, 500, work=0.6), "fails")
        self.assertEqual(self.times(970, 30, rest=0), "fails")
        self.assertEqual(self.times(999, 1, work=2), "fails")
        self.assertEqual(self.times(500, 500), "fails")

    def test_right_times_do_not_pass_on_too_few_samples(self):
        refusal = "fails" if NEEDS["perf"].is_met() else "skips"
        for what, work_ms, rest_ms in (("a gross error", 21, 20), ("a gross error", 200, 200), ("nothing", 20, 980), ("everything", 376, 24)):
            with self.subTest(what):
                self.assertEqual(self.times(work_ms, rest_ms, work=work_ms / 1000), refusal)

    def test_a_stack_that_is_called_complete_must_begin_where_a_thread_does(self):
        self.assertEqual(self.verdict({("_start", "work"): 100}, Case.assert_complete), "passes")
        self.assertEqual(self.verdict({("_start", "work"): 100, ("work",): 1}, Case.assert_complete), "fails")
