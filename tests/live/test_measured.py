"""Measured work in the views, on a program whose flops are known. --loops exact makes them certain."""

import json
import re

from harness import SOURCES, Case

EXACT = ["--loops", "exact", "--rate", 1000]
FLOPS = {"scale": 9e8, "chain": 1.2e8, "divide": 1.2e8}
SLACK = 0.03  # for the start of each loop, before it has a counting copy


def line_of(text):
    return next(number for number, line in enumerate((SOURCES / "arithmetic.c").read_text().splitlines(), 1) if text in line)


class Measured(Case):
    def assert_flops(self, found, truth):
        self.assertAlmostEqual(found, truth, delta=SLACK * truth)

    def test_functions_regions_and_the_whole(self):
        self.record("arithmetic", flags=EXACT)
        report = self.report("summary")
        self.assert_flops(report["measured_flops"], sum(FLOPS.values()))
        self.assertAlmostEqual(report["measured_gflop_per_s"], report["measured_flops"] / report["elapsed_s"] / 1e9)
        rows = self.rows()
        for name, flops in FLOPS.items():
            self.assert_flops(rows[name]["self_measured_flops"], flops)
        self.assert_flops(rows["main"]["measured_flops"], sum(FLOPS.values()))
        regions = self.regions()
        self.assert_flops(regions["work:silent"]["measured_flops"], FLOPS["scale"])
        self.assertEqual({name: (row["flops"], row["work_is_measured"], row["misdeclared"]) for name, row in regions.items()},
                         {"work:silent": (0, True, False), "work:right": (1.2e8, False, False), "work:wrong": (1.2e9, False, True)})
        self.assertIn("misdeclared_flops", [finding["kind"] for finding in report["findings"]])
        self.assertRegex(self.summary, r"GFLOP/s.* overall")
        self.assertRegex(self.summary, r"--loops exact covered \d")
        self.assertRegex(self.summary, r"\n  loop +CPU +GFLOP/s.*\n  (scale|chain|divide):\d+ ")

    def test_lines_and_instructions(self):
        self.record("arithmetic", flags=EXACT)
        lines = {row["line"]: row for row in self.report("source", "--file", "arithmetic.c")["source"]}
        self.assert_flops(lines[line_of("/* one flop */")]["measured_flops"], 3e8)
        self.assert_flops(lines[line_of("/* two flops */")]["measured_flops"], 6e8)
        self.assert_flops(lines[line_of("scale(rounds);")]["measured_flops"], 9e8)
        self.assertEqual(lines[line_of("scale(rounds);")]["self_measured_flops"], 0)
        text = self.flopwatch("annotate", "out.fwp", "scale").stdout
        millions = [float(figure) for figure in re.findall(r" (\d+) M .* (?:mul|add|sub)[sp]d ", text)]
        self.assert_flops(1e6 * sum(millions), 9e8)
        starts, ends = (re.findall(rf"loop (\w+) {word}", text) for word in ("starts", "ends"))
        self.assertTrue(starts)
        self.assertEqual(starts, ends[::-1])

    def test_pprof_has_the_reports_flops_and_keeps_its_default(self):
        self.record("arithmetic", flags=EXACT)
        self.flopwatch("export", "out.fwp", "--to", "pprof", "-o", "exported")
        self.assertIn("Type: wall", self.call("go", "tool", "pprof", "-top", "exported").stdout)
        rows = self.rows()
        for kind, unit in (("measured_flops", "count"), ("measured_bytes", "B")):
            text = self.call("go", "tool", "pprof", "-top", f"-sample_index={kind}", f"-unit={unit}", "exported").stdout
            found = int(re.search(r"^ *(\d+)B? .* scale$", text, re.M)[1])
            self.assertAlmostEqual(found, rows["scale"][f"self_{kind}"], delta=rows["scale"]["samples"])

    def test_diff_tells_more_work_from_slower_work(self):
        self.record("arithmetic", flags=EXACT)
        (self.folder / "out.fwp").rename(self.folder / "before.fwp")
        self.record("arithmetic", 4, 8, flags=EXACT)
        words = ["diff", "before.fwp", "out.fwp", "--drift", 0]
        rows = {row["name"]: row.get("measured_flops") for row in json.loads(self.flopwatch(*words, "--json").stdout)["functions"]}
        self.assertEqual(rows["scale"]["verdict"], "more")
        self.assertAlmostEqual(rows["scale"]["ratio"], 4, delta=8 * SLACK)
        self.assertEqual((rows["chain"]["verdict"], rows["chain"]["speed"]), ("same", "slower"))
        self.assertRegex(self.flopwatch(*words).stdout, r"\n  chain .*\n.*measured flops.*\n.*the same work more slowly")

    def test_without_counting_there_is_no_word_of_it(self):
        self.record("arithmetic", flags=["--loops", "off"])
        self.assertNotIn("measured", self.summary + self.flopwatch("report", "out.fwp", "--view", "flat", "--json").stdout)
