"""The loops view of real runs. Verdicts depend on speed, so they are tested on invented facts instead."""

import json

from harness import FIXTURES, SOURCES, Case
from round_machine import round_machine

ONE_THREAD = {"OMP_NUM_THREADS": "1"}
FAST_MACHINE = ("--machine", "machine.json")


class LoopsView(Case):
    def hottest(self, *flags):
        """The row with the most time in each function. No real loop is too fast for this machine's levels."""
        (self.folder / "machine.json").write_text(json.dumps(round_machine(speed=1000)))
        return {row["function"]: row for row in reversed(self.report("loops", *FAST_MACHINE, *flags)["loops"])}

    def test_each_loop_has_its_line_shape_and_level(self):
        self.record("limits", 0.4, "from_l1", "from_l2", "from_memory", "by_columns", "scalar", "gather", env=ONE_THREAD)
        rows = self.hottest()
        found = {name: (row["data_from"], row["access"], row["vector_bits"] > 0) for name, row in rows.items() if row["flops"]}
        for name, expected in {"from_l1": ("L1", "unit_stride", True), "from_l2": ("L2", "unit_stride", True),
                               "from_memory": ("memory", "unit_stride", True), "scalar": ("L1", "unit_stride", False),
                               "gather": ("memory", "indirect", False)}.items():
            self.assertEqual(found[name], expected, name)
        self.assertEqual((rows["by_columns"]["access"], rows["by_columns"]["depth"]), ("strided", 2))
        self.assertEqual(rows["from_l1"]["inlined_from"], "triad")
        self.assertAlmostEqual(rows["from_l1"]["intensity"], 2 / 24)
        lines = (SOURCES / "limits.c").read_text().splitlines()
        self.assertIn("3 * c[i]", lines[rows["from_l1"]["line"] - 1])
        self.assertIn("triad(SMALL", lines[self.hottest("--no-inlined")["from_l1"]["line"] - 1])
        self.assertEqual(set(self.hottest("--function", "triad")), {"from_l1", "from_l2", "from_memory"})
        self.assertIsNone(self.report("loops")["loops"][0]["data_from"])

    def test_rows_add_up_over_loops_and_over_threads(self):
        self.record("limits", 0.3, "scalar", env={"OMP_NUM_THREADS": "2"})
        whole = self.report("loops")
        apart = self.report("loops", "--by-thread")["loops"]
        self.assertEqual({row["thread"] for row in apart if row["function"] == "scalar"}, {0, 1})
        self.assertGreater(whole["measured_flops"], 0)
        for rows in (whole["loops"], apart):
            self.assertAlmostEqual(sum(row["flops"] or 0 for row in rows) / whole["measured_flops"], 1)
        self.assertIn("rates are for each thread", " ".join(self.flopwatch("report", "out.fwp", "--view", "loops").stdout.split()))

    def test_a_recording_without_counts_says_how_to_get_them(self):
        self.record("limits", 0.05, "scalar", flags=["--loops", "off"], env=ONE_THREAD)
        for recording in ("out.fwp", FIXTURES / "v1/solver.fwp"):
            self.assertEqual(self.report("loops", recording=recording)["loops"], [])
            self.assertNotIn("loops", self.report("roofline", recording=recording))
            self.assertIn("No loop was measured", self.flopwatch("report", recording, "--view", "loops").stdout)
