"""The worked examples of docs/accuracy.md and docs/diff.md give the figures that those pages quote."""

import json
from pathlib import Path

from harness import Case
from invented import HEADER, SAMPLE_US, Kind, chunk, invent, record, start_of_process

DOCS = Path(__file__).resolve().parents[2] / "docs"
BLOCKED = 2


class WorkedExamples(Case):
    def assert_quoted(self, page, *figures):
        text = " ".join((DOCS / page).read_text().split())
        for figure in figures:
            self.assertIn(" ".join(figure.split()), text)

    def test_accuracy(self):
        process = start_of_process()
        for number, name in enumerate(("solve", "assemble", "rest"), 1):
            process += record(Kind.FUNCTION, 1, name) + record(Kind.LOCATION, number, number) + record(Kind.STACK, number, number)
        for stack, count in ((1, 300), (2, 700)):
            process += record(Kind.SAMPLE, 1, 2 * 1040, stack, 0, 0, 1, 1, SAMPLE_US, 1040) * count
        process += record(Kind.SAMPLE, 1, 2 * 960_000, 3, BLOCKED, 0, 0, 1, SAMPLE_US, 960_000, 0, 960_000 - SAMPLE_US)
        (self.folder / "app.fws").write_bytes(HEADER + chunk(process + record(Kind.PROCESS_END)))
        rows = json.loads(self.flopwatch("report", "app.fws", "--view", "flat", "--json").stdout)["flat"]
        solve = next(row for row in rows if row["function"] == "solve")
        low, share, high = solve["share_low"], solve["share"], solve["share_high"]
        self.assert_quoted("accuracy.md", f"{solve['total_s']:.3f} s", f"{low * 2 / 1.04:.1%} to {high * 2 / 1.04:.1%}",
                           f"{low * 2:.3f} to {high * 2:.3f} s", f"{low:.1%} to {high:.1%}", f"`{share:.1%} ±{100 * (high - share):.1f}`")

    def test_diff(self):
        sides = {"old": ((790, 200), (810, 205), (780, 195), (820, 200)), "new": ((950, 205), (970, 195), (940, 210), (980, 198))}
        paths = {side: [f"{side}{i}.fwp" for i in range(4)] for side in sides}
        for turn, (side, runs) in enumerate(sides.items()):
            self.assert_quoted("diff.md", " | ".join(f"{solve} + {setup}" for solve, setup in runs))
            for i, (solve, setup) in enumerate(runs):
                invent(self.folder / paths[side][i], {("solve",): solve, ("setup",): setup}, start_s=1 + 2 * i + turn)
        words = ["diff", *paths["old"], "--vs", *paths["new"]]
        rows = [line for line in self.flopwatch(*words, "--all").stdout.splitlines() if line.startswith("  ")]
        self.assertEqual(len(rows), 5)
        whole = json.loads(self.flopwatch(*words, "--json").stdout)["whole"]
        lone = json.loads(self.flopwatch("diff", "old0.fwp", "new0.fwp", "--json").stdout)["whole"]
        self.assert_quoted("diff.md", *rows, f"{1e3 * whole['change_s']:.0f} ± {1e3 * (whole['change_high_s'] - whole['change_s']):.0f} ms",
                           f"{lone['ratio_low'] - 1:+.0%} to {lone['ratio_high'] - 1:+.0%}")
