"""Libraries that come and go: each keeps its own time and calls, and none leaves anything behind."""

import shutil

from harness import HIGH_RATE, LIBRARIES, PROGRAMS, Case, parallel, under_limit

FIRST, SECOND = (PROGRAMS / f"libplugin_{which}.so" for which in ("first", "second"))


class Loading(Case):
    def test_two_among_hundreds(self):
        for number in range(300):
            shutil.copy(SECOND if number == 290 else FIRST, self.folder / f"{number}.so")
        for flags, limit in (([], "-n hard"), (["--no-ops"], "-n hard"), ([], "-n 200")):
            self.record("loading", "many", self.folder, 300, 7, 290, flags=[*HIGH_RATE, *flags], before=under_limit(limit))
            self.assert_complete(allowed_share=0.05)
            modules = {name: self.rows()[name]["module"].rsplit("/", 1)[-1] for name in ("first_work", "second_work")}
            self.assertEqual(modules, {"first_work": "7.so", "second_work": "290.so"})
            self.assert_callers("second_work", ["many", "plugin_entry"])

    def test_libraries_in_namespaces_of_their_own(self):
        self.record("loading", "apart", FIRST, SECOND, flags=HIGH_RATE)
        self.assert_times({"first_work": 0.2, "second_work": 0.2}, "--time", "cpu")

    def test_samples_that_are_read_after_their_library_has_gone(self):
        """With hooks, the program would wait in dlopen for the recorder that it has stopped."""
        self.record("loading", "unwatched", FIRST, SECOND, FIRST, flags=["--no-ops", "--no-perf", "--loops", "off"])
        rows = self.rows("--time", "cpu")
        self.assertGreater(rows["first_work"]["samples"], rows["second_work"]["samples"])
        self.assertGreater(rows["second_work"]["samples"], 10)
        self.assertEqual(self.report()["stacks"]["incomplete_by_cause"]["unknown_code"], 0)

    @parallel
    def test_a_blas_that_is_loaded_again_and_again_leaves_no_mapping(self):
        truths = self.record("loading", "again", LIBRARIES / "blas/libblas.so.3", 40, flags=["--loops", "off"])
        self.assertLessEqual(truths["growths"], 3)  # the linker's own heap settles

    @parallel
    def test_a_routine_in_the_place_of_another_has_its_own_calls(self):
        turns = [word for name in ("dgemm", "sgemm") for word in (PROGRAMS / f"liblone_{name}.so", f"{name}_")]
        self.record("loading", "by_turns", *turns * 3)
        self.assertEqual({row["name"]: row["calls"] for row in self.report("ops")["ops"]}, {"dgemm": 300, "sgemm": 300})
