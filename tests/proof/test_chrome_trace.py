"""speedscope opens the Chrome trace, and its figures must be those of `flopwatch report`."""

import json
from collections import Counter
from pathlib import Path

from test_export import FILTERS, SOLVER, Export


class Chrome(Export):
    format = "chrome"

    def tracks(self):
        """By speedscope's name for each track, its slices as (names from the outermost, seconds)."""
        saved = json.loads(self.call("node", Path(__file__).with_name("speedscope.js"), "exported").stdout)
        names = [frame["name"].split(' {"')[0] for frame in saved["shared"]["frames"]]
        tracks = {}
        for profile in saved["profiles"]:
            self.assertEqual(profile["unit"], "microseconds")
            stack, slices = [], tracks.setdefault(profile["name"], [])
            for event in profile["events"]:
                if event["type"] == "O":
                    stack.append((names[event["frame"]], event["at"]))
                else:
                    slices.append(([name for name, _ in stack], (event["at"] - stack.pop()[1]) / 1e6))
        return tracks

    def read(self, kind="samples", tracks=None):
        own, total = Counter(), Counter()
        for title, slices in (tracks or self.tracks()).items():
            for names, seconds in slices if kind in title else ():
                own[names[-1]] += seconds
                if len(names) > 1:
                    own[names[-2]] -= seconds
                total[names[-1]] += 0 if names[-1] in names[:-1] else seconds
        return own, total

    def events(self):
        return [event for event in json.loads((self.folder / "exported").read_text())["traceEvents"] if event["ph"] != "M"]

    def assert_strictly_nested(self):
        open_ends = {}
        for event in self.events():
            ends = open_ends.setdefault((event["pid"], event["tid"]), [])
            while ends and ends[-1] < event["ts"]:
                ends.pop()
            end = event["ts"] + event.get("dur", 0)
            self.assertTrue(not ends or end < ends[-1], event)
            ends.append(end)

    def regions_file(self, regions):
        (self.folder / "regions.json").write_text(json.dumps({"rank": 0, "regions": [["g", *region] for region in regions]}))
        return "regions.json"

    def test_samples_are_the_reports(self):
        for flags in FILTERS[0], ["--time", "cpu", "--hide-libraries", "-s", "0.1", "-e", "0.4"]:
            self.assert_agrees(SOLVER, *flags, left_out=["[not sampled]"])
            self.assert_strictly_nested()

    def test_regions_and_calls_are_the_reports(self):
        self.record("steps", 20, env={"OPENBLAS_NUM_THREADS": "1"})
        self.export("out.fwp")
        self.assert_strictly_nested()
        tracks = self.tracks()
        regions = self.report("regions")["regions"]
        self.assertEqual(len(regions), 3)
        for row in regions:
            self.assertAlmostEqual(self.read("regions", tracks)[1][f"solver:{row['name']}"], row["seconds"], delta=2e-5)
        product, = self.report("ops")["ops"]
        calls = [event for event in self.events() if event["cat"] == "call"]
        self.assertEqual(sum(event["args"]["flops"] for event in calls), product["flops"])
        self.assertAlmostEqual(self.read("library calls", tracks)[1]["dgemm 256×256×256 NN"], product["seconds"], delta=2e-6)

    def test_names_stay_text(self):
        self.assert_names_stay_text()

    def test_each_rank_is_a_process(self):
        self.export(self.two_ranks())
        self.assertEqual([title.split(" (")[0] for title in self.tracks()], ["rank 0", "rank 1"])
        self.export("job.fwp", "--rank", "1")
        self.assertEqual({event["pid"] for event in self.events()}, {1})

    def test_a_window_cuts_regions_and_says_so(self):
        self.export(self.regions_file([["early", 0, 1], ["across", 1, 3, 0, 0, 1000], ["late", 3, 4]]), "-s", "2", "-e", "2.5")
        event, = self.events()
        self.assertEqual((event["name"], event["ts"], event["dur"]), ("g:across", 2e6, 5e5))
        self.assertEqual((event["args"]["flops"], event["args"]["cut"]), (250, True))

    def test_a_budget_keeps_the_longest(self):
        steps = [["step", i, i + (0.9 if i == 77 else 0.1)] for i in range(100)]
        done = self.export(self.regions_file([*steps, ["whole", 0, 100]]), "--max-events", "2")
        self.assertEqual([(event["name"], event["ts"]) for event in self.events()], [("g:whole", 0), ("g:step", 77e6)])
        self.assertIn("99 events", done.stderr)

    def test_regions_that_overlap_get_lanes(self):
        self.export(self.regions_file([["first", 0, 2], ["second", 1, 3], ["tied", 2, 3], ["next", 3, 4]]))
        self.assert_strictly_nested()
        total = self.read("regions")[1]
        self.assertEqual({name: round(seconds, 6) for name, seconds in total.items()},
                         {"g:first": 2, "g:second": 2, "g:tied": 1, "g:next": 1})

    def test_a_long_queue_of_overlapping_regions_is_cut_short(self):
        done = self.export(self.regions_file([["task", i, 1000 + i] for i in range(300)]))
        self.assertEqual(len(self.events()), 256)
        self.assertIn("44 regions", done.stderr)
