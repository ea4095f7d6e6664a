"""`flopwatch report` and `export` as commands, on the recording of each format version."""

import json
import os
import pty
import shutil
import subprocess

from harness import FIXTURES, FLOPWATCH, Case, parallel
from invented import HEADER, SAMPLE_US, Kind, chunk, invent, record, start_of_process

SOLVER = FIXTURES / "v1/solver.fwp"


@parallel
class Report(Case):
    def test_every_fixture_still_gives_its_figures(self):
        expectations = sorted(FIXTURES.glob("v*/*.json"))
        self.assertTrue(expectations)
        for path in expectations:
            recording = path.with_suffix(".fwp")
            for view, expected in json.loads(path.read_text()).items():
                with self.subTest(recording=recording, view=view):
                    for row in expected.get("by_rank", []):  # That release took MPI_Finalize for time in MPI.
                        flat = self.report("flat", "--rank", row["rank"], "--thread", 0, recording=recording)["flat"]
                        row["mpi_s"] -= sum(function["total_s"] for function in flat if function["function"] == "ompi_mpi_finalize")
                    self.assert_within(expected, self.report(view, recording=recording))

    def test_the_cause_of_sampling_on_the_tick_fits_the_threads(self):
        def warnings(*threads):
            """Each thread has so many milliseconds on the tick, and then so many by perf."""
            records = start_of_process() + record(Kind.FUNCTION, 1, "main") + record(Kind.LOCATION, 1, 1) + record(Kind.STACK, 1, 1)
            records += b"".join(record(Kind.THREAD, 200 + number) for number in range(1, len(threads)))
            for thread, counts in enumerate(threads, 1):
                for by_perf, count in enumerate(counts):
                    records += record(Kind.SAMPLE, thread, 2 * SAMPLE_US, 1, 0, 0, by_perf, 1, SAMPLE_US, SAMPLE_US) * count
            (invent(self.folder / "out.fwp", {}) / "node-0.fws").write_bytes(HEADER + chunk(records + record(Kind.PROCESS_END)))
            return " ".join(self.report()["warnings"])

        brief = "were taken on the scheduler tick, because their threads had not run long enough"
        self.assertIn(f"Samples {brief}", warnings(*[(12, 0)] * 30))
        self.assertIn(f"Most samples {brief}", warnings((12, 200), *[(12, 0)] * 30))
        self.assertIn("because perf events could not be used", warnings((500, 0), (12, 0)))
        self.assertNotIn("tick", warnings((12, 200), (12, 0)))

    def assert_within(self, expected, found):
        """Later releases may add keys."""
        if isinstance(expected, dict):
            for key, value in expected.items():
                self.assert_within(value, found[key])
        elif isinstance(expected, list):
            self.assertEqual(len(expected), len(found))
            for pair in zip(expected, found):
                self.assert_within(*pair)
        else:
            self.assertAlmostEqual(expected, found, places=6)

    def test_the_views_and_the_export_agree(self):
        for flags in ([], ["--time", "cpu"], ["--hide-libraries"], ["-s", "0.1", "-e", "0.4"]):
            flat, tree, callers = (self.report(view, *flags, recording=SOLVER) for view in ("flat", "tree", "callers"))
            total = flat["total_s"]
            self.assertGreater(total, 0.05)
            self.assertAlmostEqual(sum(row["self_s"] for row in flat["flat"]), total)
            self.assertAlmostEqual(sum(row["total_s"] for row in tree["tree"] if row["depth"] == 0), total)
            self.assertAlmostEqual(sum(row["self_s"] for row in callers["callers"] if row["depth"] == 0), total)
            self.assertAlmostEqual(sum(seconds for _, seconds in self.stacks(*flags, recording=SOLVER)), total, 3)

    def test_deep_recursion_has_a_limited_number_of_rows_and_loses_no_time(self):
        invent(self.folder / "out.fwp", {("main", *("even", "odd") * 500, f"leaf{i}"): 1 + i for i in range(40)})
        for flags, most, is_cut in ((), 30000, True), (("--max-rows", 100), 100, True), (("--fold-recursion",), 120, False):
            report = self.report("callers", *flags)
            rows = report["callers"]
            self.assertEqual(sum(row["depth"] > 0 for row in rows), most)
            self.assertEqual(sum(row["depth"] == 0 for row in rows), 40)
            self.assertEqual(any("--max-rows" in warning for warning in report["warnings"]), is_cut)
            at_main_s = sum(row["total_s"] for row in rows if row["function"] == "main")
            self.assertAlmostEqual(at_main_s + sum(row["omitted_s"] for row in rows), report["total_s"])
        self.assertIn("--max-rows", self.flopwatch("report", "out.fwp", "--view", "tree", "--max-rows", 5).stdout)

    def test_a_runtimes_work_for_a_line_is_listed_once(self):
        text = self.flopwatch("report", FIXTURES / "v1/languages.fwp", "--view", "lines").stdout
        self.assertEqual([text.count(work) for work in ("dynamic dispatch", "garbage collection")], [1, 1])
        self.assertRegex(text, r"83\.3% .*4 more: .*parts of lines")

    def test_each_thread_has_its_own_whole(self):
        rows = self.report("flat", "--by-thread", recording=SOLVER)["flat"]
        self.assertEqual({row["thread"] for row in rows}, {0, 1})
        for thread in (0, 1):
            self.assertAlmostEqual(sum(row["self_share"] for row in rows if row["thread"] == thread), 1)

    def on_a_terminal(self, **env):
        ours, theirs = pty.openpty()
        subprocess.run([FLOPWATCH, "report", SOLVER], stdout=theirs, env={"TERM": "xterm"} | env, check=True)
        text = os.read(ours, 1 << 16).decode()
        os.close(ours)
        os.close(theirs)
        return text

    def test_colour_follows_the_terminal(self):
        self.assertIn("\033[", self.on_a_terminal())
        self.assertNotIn("\033", self.on_a_terminal(NO_COLOR="1"))
        self.assertNotIn("\033", self.flopwatch("report", SOLVER).stdout)

    def test_width_follows_the_terminal(self):
        for view in ("summary", "tree", "callers", "flat"):
            text = self.flopwatch("report", SOLVER, "--view", view, env={"COLUMNS": "60"}).stdout
            self.assertLessEqual(max(map(len, text.splitlines())), 60, view)

    def test_mistakes_are_explained(self):
        (self.folder / "empty").mkdir()
        for words, status, saying in (([], 2, "name a recording"), (["absent.fwp"], 1, "does not exist"),
                                      (["empty"], 1, "is not a recording"),
                                      ([SOLVER, "--view", "pie"], 2, "choose from summary"),
                                      ([SOLVER, "--depth", "deep"], 2, "give a number"),
                                      ([SOLVER, "-s", "2", "-e", "1"], 2, "later than --start"),
                                      ([SOLVER, "--thread", "9"], 1, "no thread 9"),
                                      ([SOLVER, "--view", "tree", "--function", "absent"], 1, "absent")):
            done = self.flopwatch("report", *words, status=status)
            self.assertIn(saying, done.stderr)
            self.assertEqual(done.stdout, "")
        self.assertIn("No space", self.flopwatch("export", SOLVER, "--to", "folded", "-o", "/dev/full", status=1).stderr)

    def test_files_that_copying_leaves_change_nothing(self):
        copy = shutil.copytree(SOLVER, self.folder / "copy.fwp")
        (copy / ".DS_Store").write_text("junk")
        (copy / "._run.fws").write_text("junk")
        self.assertEqual(self.report(recording=copy), self.report(recording=SOLVER))
