"""By default a few intervals are counted, and the rest estimated. The program prints its true flops."""

from harness import Case

# Intervals are of 95%, so this many of their margins is five standard errors.
MARGINS = 5 / 1.96
WIDEST_MARGIN = 0.25  # so that half or twice the flops cannot pass


class Bursts(Case):
    def loops(self):
        return self.report("loops")["loops"]

    def hottest(self, function):
        return max((row for row in self.loops() if row["function"] == function), key=lambda row: row["cpu_s"])

    def assert_flops(self, truths):
        for function, truth in truths.items():
            rows = [row for row in self.loops() if row["function"] == function and row["flops"] is not None]
            flops = sum(row["flops"] for row in rows)
            margin = sum(row["flops_high"] - row["flops"] for row in rows)
            self.assertLess(margin, WIDEST_MARGIN * truth, function)
            self.assertAlmostEqual(flops, truth, delta=MARGINS * margin, msg=function)

    def test_phases_have_their_flops_shapes_and_footprints(self):
        self.assert_flops(self.record("numerics", "phases", 0.7, "scale_short", "scale_long", "smooth", "gather", "columns",
                                      flags=["--rate", 500]))
        shapes = {name: (row["precision"], row["access"]) for name in ("scale_short", "smooth", "gather", "columns")
                  for row in [self.hottest(name)]}
        self.assertEqual(shapes, {"scale_short": ("double", "unit_stride"), "smooth": ("single", "unit_stride"),
                                  "gather": ("double", "indirect"), "columns": ("double", "strided")})
        self.assertEqual(self.hottest("columns")["stride_bytes"], 160 * 8)
        self.assertAlmostEqual(self.hottest("columns")["trips"], 160, delta=1)
        for name, size in (("scale_short", 2 * 400 * 8), ("scale_long", 2 * (12 << 20) * 8)):
            self.assertAlmostEqual(self.hottest(name)["footprint_bytes"] / size, 1, delta=0.5, msg=name)
        self.assert_complete()

    def test_a_tiny_function_is_not_taken_to_run_at_the_speed_of_its_copy(self):
        self.assert_flops(self.record("numerics", "phases", 2, "parabola", flags=["--rate", 500]))

    def test_unoptimised_code_on_two_threads_with_timers_alone(self):
        self.assert_flops(self.record("numerics_unoptimised", "threads", 1, "smooth", flags=["--no-perf"]))

    def test_off_counts_nothing_and_says_so(self):
        self.record("numerics", "phases", 0.2, "smooth", flags=["--loops", "off"])
        self.assertEqual(self.loops(), [])
        self.assertNotIn("GFLOP/s", self.summary)
        self.assertIn("--loops", self.flopwatch("report", "out.fwp", "--view", "loops").stdout)

    def test_an_unknown_mode_names_the_choices(self):
        self.assertRegex(self.flopwatch("run", "--loops", "on", "--", "true", status=125).stderr, "bursts.*exact.*off")
