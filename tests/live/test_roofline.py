"""The roofline, on a machine with round figures."""

import json

from harness import BUILD, PROGRAMS, Case, parallel
from round_machine import round_machine

G = 10**9


@parallel
class Roofline(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "machine.json").write_text(json.dumps(round_machine()))

    def save_ranks(self, *ranks):
        """Each rank is a list of (name, start, end, flops, bytes)."""
        for rank, regions in enumerate(ranks):
            rows = [["loop", name, start, end, 0, moved, flops] for name, start, end, flops, moved in regions]
            (self.folder / f"run.{rank}.json").write_text(json.dumps({"rank": rank, "events": [], "regions": rows}))
        return [f"run.{rank}.json" for rank in range(len(ranks))]

    def placed(self, files, *flags):
        rows = self.report("roofline", "--machine", "machine.json", *flags, recording=files)["roofline"]
        return {row["name"].removeprefix("loop:"): row for row in rows}

    def test_each_region_gets_the_roof_of_its_working_set_in_order_of_saving(self):
        rows = self.placed(self.save_ranks([
            ("dense", 0, 1, 40 * G, 1000), ("stream", 1, 3, G, 5 * G), ("idle", 3, 4, 0, 0),
            ("near", 4, 4 + 2**-20, 0, 20000), ("middle", 5, 5 + 2**-16, 10, 500000), ("no bytes", 6, 7, 25 * G, 0)]))
        self.assertEqual([(name, row["roof"]) for name, row in rows.items()], [
            ("stream", "memory"), ("no bytes", "compute"), ("dense", "compute"), ("middle", "L2"), ("near", "L1")])
        for name, share, saving in (("stream", 0.25, 1.5), ("dense", 0.8, 0.2), ("middle", 5e-6 * 2**16, 2**-16 - 5e-6)):
            self.assertAlmostEqual(rows[name]["share_of_roof"], share, places=3)
            self.assertAlmostEqual(rows[name]["saving_s"] / saving, 1, places=3)
        self.assertEqual((rows["stream"]["intensity"], rows["no bytes"]["intensity"]), (0.2, None))

    def test_each_size_of_call_has_its_own_roof(self):
        calls = [("smooth", i, i + 0.5, 0, 200_000_000 if i == 500 else 20_000 if i % 2 else 500_000) for i in range(1001)]
        cycle_s = 200e6 / (10 * G) + 500 * 20e3 / (200 * G) + 500 * 500e3 / (100 * G)

        def check(files, cycles):
            row = self.placed(files)["smooth"]
            self.assertEqual((row["roof"], row["several_roofs"], row["working_set_bytes"]), ("memory", True, 200e6))
            self.assertAlmostEqual(row["share_of_roof"] * row["seconds"] / cycle_s, cycles, places=3)

        files = self.save_ranks(calls)
        check(files, 1)
        self.assertRegex(self.flopwatch("report", *files, "--view", "roofline", "--machine", "machine.json").stdout, r"\+.*differ in size")
        self.assertEqual(self.placed(files, "-s", 500.1, "-e", 500.1001)["smooth"]["roof"], "memory")
        for mode in ("trace", "accumulate"):
            self.record("regions", "levels", flags=["--regions", mode])
            check(["out.fwp"], 2)
            self.call(PROGRAMS / "regions", "levels", env={"FLOPWATCH_OUTPUT": "own", "FLOPWATCH_MODE": mode})
            check(["own.0.fws"], 2)

    def test_ranks_share_memory_only_if_they_run_together(self):
        together = self.placed(self.save_ranks(*[[("stream", 0, 1, 0, 4 * G)]] * 4))["stream"]
        in_turn = self.placed(self.save_ranks(*[[("stream", i, i + 1, 0, 4 * G)] for i in range(4)]))["stream"]
        self.assertEqual((together["sharers"], together["share_of_roof"]), (4, 0.8))
        self.assertEqual((in_turn["sharers"], in_turn["share_of_roof"]), (1, 0.4))

    def test_a_rate_above_the_roof_is_flagged_and_not_clipped(self):
        files = self.save_ranks([("wrong", 0, 1, 1000 * G, 0), ("floats", 1, 2, 360 * G, 0),
                                 ("threaded", 2, 3, 100 * G, 0), ("turbo", 3, 4, 52 * G, 0)])
        rows = self.placed(files)
        self.assertEqual([(row["impossible"], row["threads_guessed"], row["share_of_roof"], row["saving_s"])
                          for row in map(rows.get, ("wrong", "threaded", "turbo"))],
                         [(True, False, 20, None), (False, True, 0.5, 0.5), (False, False, 1.04, 0)])
        text = " ".join(self.flopwatch("report", *files, "--machine", "machine.json").stdout.split())
        self.assertIn("wrong: 2000%", text)
        self.assertRegex(text, "loop:floats claims 360 GFLOP/s[^!]*--precision single")
        self.assertEqual(self.placed(files, "--precision", "single")["floats"]["share_of_roof"], 0.9)

    def test_roofs_from_a_busy_machine_come_with_a_warning(self):
        files = self.save_ranks([("dense", 0, 1, G, 0)])
        for share, count in ((1, 0), (0.5, 1)):
            (self.folder / "machine.json").write_text(json.dumps(round_machine() | {"cpu_share": share}))
            warnings = self.report("roofline", "--machine", "machine.json", recording=files)["warnings"]
            self.assertEqual(sum("roofs may be low" in warning for warning in warnings), count)

    def test_without_a_measurement_it_says_how_to_make_one(self):
        files = self.save_ranks([("dense", 0, 1, G, 0)])
        report = self.report("roofline", recording=files)
        self.assertEqual((report["roofline"], report["machine"]), ([], None))
        for view in ("roofline", "summary"):
            self.assertIn("`flopwatch machine`", self.flopwatch("report", *files, "--view", view).stdout)
        self.assertIn("absent.json", self.flopwatch("report", *files, "--machine", "absent.json", status=1).stderr)

    def test_the_measurement_travels_in_the_recording(self):
        self.flopwatch("run", "-o", "before.fwp", "--", BUILD / "examples/filters")
        self.assertIsNone(self.report("roofline", recording="before.fwp")["machine"])
        self.flopwatch("machine", "--budget", 1)
        saved, = (self.folder / ".cache/flopwatch").iterdir()
        saved.write_text(json.dumps(round_machine(speed=10)))
        self.assertEqual(self.report("roofline", recording="before.fwp")["machine"]["cpu"], "Round <b>")
        summary = self.flopwatch("run", "-o", "out.fwp", "--", BUILD / "examples/filters").stderr
        self.assertIn("of attainable", summary)
        saved.unlink()
        fft, = (row for row in self.report("roofline")["roofline"] if row["kind"] == "operation")
        self.assertEqual((fft["precision"], fft["roof"], fft["roof_gflop_per_s"]), ("single", "compute", 1000))
        self.assertAlmostEqual(fft["share_of_roof"], fft["gflop_per_s"] / 1000)
