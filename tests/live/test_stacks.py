"""Stacks are whole and right, or plainly marked."""

from harness import HIGH_RATE, LIBRARIES, Case

PROGRAMS = ("stacks", "stacks_untabled")


class Stacks(Case):
    def test_five_thousand_frames(self):
        for program in PROGRAMS:
            self.record(program, "deep", 5000)
            self.assert_complete()
            self.assertEqual({frames.count("descend") for frames, _ in self.stacks() if "leaf" in frames}, {5000})
        self.assertIn("descend ×", self.flopwatch("report", "out.fwp", "--view", "tree").stdout)
        self.assert_callers("leaf", ["deep", "descend"], "--fold-recursion")

    def test_past_the_depth_limit_is_marked(self):
        self.record("stacks", "deep", 40000)
        roots = {frames[0] for frames, _ in self.stacks() if "leaf" in frames}
        self.assertIn("[incomplete: too deep]", roots)
        self.assertNotIn("_start", roots)

    def test_frames_of_unfixed_size_running_and_blocked(self):
        for program in PROGRAMS:
            self.assert_times(self.record(program, "unfixed", flags=HIGH_RATE))
            self.assert_complete()
            self.assert_callers("aligned_frame", ["unfixed", "directly"])
            self.assert_callers("one_deeper", ["unfixed", "indirectly"])
            self.assertGreater(self.report()["stacks"]["searched"], 0)

    def test_signal_frames(self):
        for stack in ([], ["on its own stack"]):
            self.record("stacks", "in_handler", *stack)
            self.assert_complete()
            self.assert_callers("handler", ["main", "in_handler", "interrupted", "[signal handler]"], "--hide-libraries")

    def test_a_coroutine_is_its_own_root(self):
        self.record("stacks", "coroutine")
        self.assert_complete(roots=["coroutine_body"])
        self.assertEqual({frames[0] for frames, _ in self.stacks() if "leaf" in frames}, {"coroutine_body"})

    def test_a_boost_fiber_is_its_own_root(self):
        self.record("fibers", flags=HIGH_RATE)
        self.assertEqual({frames[0] for frames, _ in self.stacks() if "in_fiber" in frames}
                         - {"[incomplete: thread moved on]"}, {"make_fcontext"})

    def test_assembly_with_missing_and_wrong_tables(self):
        for program in PROGRAMS:
            self.record(program, "assembly")
            self.assert_complete()
            for function in ("page_aligned", "silent_table", "short_table", "switched"):
                self.assert_callers(function, ["main", "assembly"])
            unnamed = [name for name in self.rows() if name.startswith("libawkward")]
            self.assertTrue(any("+0x" in name for name in unnamed), "nameless code took a neighbour's name")

    def test_what_cannot_be_unwound_is_kept_marked_and_counted(self):
        self.record("stacks", "impossible")
        causes = self.report()["stacks"]["incomplete_by_cause"]
        self.assertGreater(causes["unknown_code"], 5)
        self.assertGreater(causes["bad_return"] + causes["no_rule"], 5)
        for frames, _ in self.stacks():
            if frames[-1] == "[unknown code]":
                self.assertEqual(frames, ["[incomplete: code in no readable file]", "[unknown code]"])
            if frames[0].startswith("[incomplete"):
                self.assertNotIn("impossible", frames)
        for view in ("summary", "tree", "callers", "flat"):
            text = self.flopwatch("report", "out.fwp", "--view", view).stdout
            self.assertIn("caller unknown" if view == "summary" else "[incomplete: ", text)
            self.assertIn("stacks are incomplete", text)

    def test_real_libraries(self):
        cases = [("blas", 2, {"BLAS_LIBRARY": f"{LIBRARIES}/{library}/libblas.so.3", "OPENBLAS_CORETYPE": "Nehalem"})
                 for library in ("openblas-pthread", "openblas-openmp", "blis-pthread")]
        for kind, rounds, env in [*cases, ("gmp", 60, {}), ("fftw", 60, {})]:
            with self.subTest(kind=kind, env=env):
                self.record("kernels", kind, rounds, flags=["--rate", "1000"], env=env | {"OMP_NUM_THREADS": "2"})
                report = self.report("flat", "--time", "cpu")
                self.assertGreater(report["samples"], 20)
                self.assertEqual(report["stacks"]["incomplete"], 0, report["stacks"])

    def test_cpp_names_and_exceptions(self):
        self.record("names")
        self.assert_callers("mesh::Grid<double>::relax", ["main"])
        self.assertFalse([name for name in self.rows() if name.startswith("_Z") or ".cold" in name])
