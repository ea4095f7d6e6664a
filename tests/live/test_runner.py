"""runner/ gives CTest the true outcome of a test."""

import os
import sys
from pathlib import Path

from harness import Case, parallel

RUNNER = Path(__file__).resolve().parent.parent / "runner"
PASSED, FAILED, SKIPPED = 0, 1, 77
CASES = """
import unittest
from harness import parallel
from needs import NEEDS, require

class Cases(unittest.TestCase):
    @parallel
    def test_passes(self): pass
    def test_lacks_a_cpu(self): require("two_cpus")
    def test_lacks_a_package(self): require("other_pythons")
    def test_gives_its_own_reason(self): self.skipTest("flopwatch said so")
    def test_claims_a_need_that_is_met(self): self.skipTest(NEEDS["unsanitized"].reason)
    def test_skips_a_part(self):
        with self.subTest(): require("other_pythons")
    def test_skips_a_part_and_fails(self):
        with self.subTest(): require("two_cpus")
        self.fail()
"""


@parallel
class Runner(Case):
    def assert_statuses(self, words, usually, in_ci):
        """On one CPU, with no other Pythons and a build without sanitizers."""
        (self.folder / "CMakeCache.txt").write_text("FLOPWATCH_SANITIZE:BOOL=OFF")
        for strict, status in ("", usually), ("1", in_ci):
            self.call("taskset", "-c", min(os.sched_getaffinity(0)), sys.executable, "-B", RUNNER / "run.py", *words, status=status,
                      env={"FLOPWATCH_STRICT_SKIPS": strict, "OTHER_PYTHONS": "", "FLOPWATCH_BUILD": str(self.folder)})

    def test_python_cases(self):
        (self.folder / "test_some.py").write_text(CASES)
        for name, *statuses in (("passes", PASSED, PASSED), ("lacks_a_cpu", SKIPPED, SKIPPED), ("lacks_a_package", SKIPPED, FAILED),
                                ("gives_its_own_reason", SKIPPED, FAILED), ("claims_a_need_that_is_met", SKIPPED, FAILED),
                                ("skips_a_part", SKIPPED, FAILED), ("skips_a_part_and_fails", FAILED, FAILED),
                                ("absent", FAILED, FAILED)):
            with self.subTest(name):
                self.assert_statuses(["case", self.folder, f"test_some.Cases.test_{name}"], *statuses)

    def test_node_files(self):
        for cases, *statuses in (("", PASSED, PASSED), ("it.skip('b', () => {});", SKIPPED, FAILED),
                                 ("it('b', (test) => test.skip('why'));", SKIPPED, FAILED),
                                 ("it.skip('b', () => {}); it('c', () => { throw 1; });", FAILED, FAILED)):
            with self.subTest(cases):
                (self.folder / "some.mjs").write_text(
                    f"import {{ describe, it }} from 'node:test'; describe('all', () => {{ it('a', () => {{}}); {cases} }});")
                self.assert_statuses(["node", "node", "some.mjs"], *statuses)

    def test_programs(self):
        self.assert_statuses(["program", "unsanitized", "true"], PASSED, PASSED)
        self.assert_statuses(["program", "unsanitized,two_cpus", "false"], SKIPPED, SKIPPED)
        self.assert_statuses(["program", "unsanitized", "sh", "-c", f"exit {SKIPPED}"], FAILED, FAILED)

    def test_a_broken_or_empty_file_is_listed_and_fails(self):
        for name, text in ("some", CASES), ("broken", "import absent"), ("empty", ""):
            (self.folder / f"test_{name}.py").write_text(text)
        listed = self.call(sys.executable, "-B", RUNNER / "list_cases.py", self.folder).stdout.split(";")
        self.assertLessEqual({"test_broken True", "test_empty True", "test_some.Cases.test_passes False",
                              "test_some.Cases.test_lacks_a_cpu True"}, set(listed))
        for name in "test_broken", "test_empty":
            self.assert_statuses(["case", self.folder, name], FAILED, FAILED)
