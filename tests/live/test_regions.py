"""Regions, under `flopwatch run` and with the library alone."""

import errno
import json

from harness import BUILD, PROGRAMS, Case

ITEMS = 1_000_000 * (1 + 2 + 3 + 4)
NESTED = {
    "solver:step": (4, 0, 0),
    "solver:step/loops:loop 0": (8, 2 * ITEMS * 9000, 2 * ITEMS * 48),
    "solver:step/loops:loop 1": (4, ITEMS * 9000, ITEMS * 48),
    "device:kernel": (1, 600, 80),
}


class Regions(Case):
    def each_way(self, *arguments, env=None):
        """Gives the recording of each mode, with the profiler and without."""
        for mode in ("trace", "accumulate"):
            self.record("regions", *arguments, flags=["--regions", mode], env=env)
            self.call(PROGRAMS / "regions", *arguments, env={"FLOPWATCH_OUTPUT": "own", "FLOPWATCH_MODE": mode} | (env or {}))
            yield from ("out.fwp", "own.0.fws")

    def test_totals_are_exact_and_times_nest(self):
        for recording in self.each_way("nested"):
            self.assertEqual(self.region_counts(recording=recording), NESTED)
            rows = self.regions(recording=recording)
            step, even, odd, kernel = (rows[path] for path in NESTED)
            self.assertEqual(step["level"], -2)
            self.assertAlmostEqual(step["self_s"], step["seconds"] - even["seconds"] - odd["seconds"], 8)
            self.assertTrue(0.00099 <= even["min_s"] <= even["mean_s"] <= even["max_s"])
            self.assertAlmostEqual(kernel["seconds"], 0.002, 8)
            self.assertTrue(kernel["added"])
            report = self.report("regions", recording=recording)
            self.assertEqual([(row["name"], row["calls"], row["value"]) for row in report["instants"]], [("flush", 4, 28)])
            self.assertEqual(report["counters"], [{"group": "solver", "name": "iterations", "integer": 20, "real": 1}])
            self.assertGreater(report["marker_cost_s"], 0)

    def test_it_is_inert_unless_asked(self):
        done = self.call(PROGRAMS / "regions", "nested")
        self.assertEqual((done.stdout, done.stderr, list(self.folder.iterdir())), ("", "", []))
        self.record("regions", "nested", flags=["--regions", "off"])
        self.assertEqual(self.regions(), {})

    def test_a_report_can_be_limited_to_a_region(self):
        truths = self.record("regions", "working")
        self.assertEqual(self.region_counts()["work:first"], (1, 3_000_000_000_000, 5_000_000_000))
        for name, other in (("first", "second"), ("second", "first")):
            self.assertAlmostEqual(self.regions()[f"work:{name}"]["seconds"] / truths[f"{name}_work"], 1, delta=0.1)
            self.assertNotIn(f"{other}_work", self.rows("--region", name))
            self.assertGreater(self.rows("--region", name)[f"{name}_work"]["share"], 0.9)
        self.assertIn("no region is called third", self.flopwatch("report", "out.fwp", "--region", "third", status=1).stderr)

    def test_regions_and_samples_share_a_clock(self):
        self.record("regions", "working")
        first, second = json.loads(self.flopwatch("export", "out.fwp", "--to", "neso").stdout)["regions"]
        self.assertNotIn("second_work", self.rows("-e", first[3] - 0.05))
        self.assertNotIn("first_work", self.rows("-s", second[2] + 0.05))
        half = self.regions("-e", (first[2] + first[3]) / 2)["work:first"]
        self.assertTrue(half["cut"])
        self.assertAlmostEqual(half["flops"] / 3e12, 0.5, 4)
        self.assertEqual(self.regions("-e", (first[2] + first[3]) / 2, "--whole-regions"), {})

    def test_reset_disable_and_categories(self):
        for recording in self.each_way("switched"):
            self.assertEqual(set(self.regions(recording=recording)), {"across the reset", "four", "three", "one"})
            self.assertEqual(self.report("regions", recording=recording)["counters"], [])
        for recording in self.each_way("switched", env={"FLOPWATCH_CATEGORIES": "0x4"}):
            self.assertEqual(set(self.regions(recording=recording)), {"four", "three"})

    def test_unbalanced_regions_are_marked(self):
        for recording in self.each_way("unbalanced"):
            rows = self.regions(recording=recording)
            self.assertEqual({path: (row["calls"], row["unfinished_calls"], row["overlapped_calls"]) for path, row in rows.items()},
                             {"early": (1, 0, 0), "early/late": (1, 0, 1), "skipping": (5, 2, 0), "handed": (1, 0, 1),
                              "endless": (1, 1, 0)})
            self.assertGreater(rows["endless"]["seconds"], 0.049)

    def test_a_killed_program_keeps_its_regions(self):
        self.record("regions", "unbalanced", "kill", status=137)
        self.assertEqual(self.regions()["skipping"]["calls"], 5)
        self.assertTrue(self.regions()["endless"]["unfinished"])

    def test_a_child_does_not_repeat_its_parent(self):
        self.record("regions", "forking")
        self.assertEqual(self.region_counts(), dict.fromkeys(("before", "around", "around/both", "both"), (1, 1, 0)))

    def test_threads_add_up_exactly(self):
        for pairs, threads, rounds in ((200_000, 4, 1), (3, 10, 150)):
            calls = pairs * threads * rounds
            for recording in self.each_way("many", pairs, threads, rounds):
                self.assertEqual(self.region_counts(recording=recording), {"tiny:empty": (calls, 3 * calls, 8 * calls)})

    def test_an_empty_region_is_too_short(self):
        self.record("regions", "many", 3_000_000, 1)
        self.assertTrue(self.regions()["tiny:empty"]["too_short"])

    def test_the_trace_limit_keeps_the_totals(self):
        self.record("regions", "many", 3_000_000, 1, flags=["--trace-limit", 1])
        self.assertEqual(self.regions()["tiny:empty"]["calls"], 3_000_000)
        self.assertIn("trace", self.summary)

    def test_nesting_past_the_limit_is_counted(self):
        self.record("regions", "deep", 1030)
        self.assertEqual(len(self.regions()), 1024)
        self.assertRegex(self.summary, r"Warning: .*\b6\b")

    def test_events_know_their_totals_while_nothing_records(self):
        lines = self.call(PROGRAMS / "regions", "queried").stdout.splitlines()
        truths = {name: float(value) for name, value in map(str.split, lines)}
        self.assertEqual((truths["calls"], truths["errno_kept"]), (3, 1))
        self.assertTrue(0.99 * truths["inner"] <= truths["seconds"] <= 1.01 * truths["outer"])
        self.assertAlmostEqual(truths["mflops"] * truths["seconds"], 6, delta=0.06)

    def test_a_program_writes_its_own_files_under_the_profiler_too(self):
        statuses = self.record("regions", "writing")
        self.assertEqual(statuses, {"unstarted": errno.EINVAL, "started": 0, "early": 0, "late": 0, "nowhere": errno.ENOENT})
        self.assertEqual(set(self.regions(recording="early.5.json")), {"first"})
        for recording in ("own.0.fws", "out.fwp"):
            self.assertEqual(set(self.regions(recording=recording)), {"first", "second"})

    def test_a_second_run_keeps_the_first(self):
        for name in ("one", "two"):
            self.call(PROGRAMS / "regions", "named", name, env={"FLOPWATCH_OUTPUT": "own"})
        files = sorted(self.folder.iterdir())
        self.assertEqual([list(self.regions(recording=path)) for path in files], [["two:two"], ["one:one"]])

    def test_a_wrong_setting_is_named_and_the_program_runs(self):
        done = self.call(PROGRAMS / "regions", "nested", env={"FLOPWATCH_OUTPUT": "own", "FLOPWATCH_FORMAT": "xml"})
        self.assertIn("FLOPWATCH_FORMAT is none of: flopwatch neso", done.stderr)
        done = self.call(PROGRAMS / "regions", "nested", env={"FLOPWATCH_OUTPUT": "missing/own"})
        self.assertIn("cannot write to FLOPWATCH_OUTPUT", done.stderr)

    def test_the_helper_and_the_hook_count_an_fft_alike(self):
        self.record(BUILD / "examples/filters")
        fft = next(row for row in self.report("ops")["ops"] if row["name"] == "fft")
        self.assertEqual(self.regions()["signal:fft"]["flops"], fft["flops"])
        self.assertEqual(self.regions()["signal:convolution"]["flops"], 4000 * 2 * 64 * 4033)
