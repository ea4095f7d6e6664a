"""Time queued for a CPU goes where and when it happened, or is shown as not placed."""

import os

from harness import HIGH_RATE, Case, parallel
from invented import HEADER, SAMPLE_US, Kind, chunk, record

UNPLACED = "[queued, not placed]"
TIMES_QUEUEING, OWNS_DELAY = 4, 64


class Crowded(Case):
    def record_crowded(self, *arguments, flags=HIGH_RATE):
        """The program also prints the scheduler's own count, which leaves out what a hypervisor takes."""
        truths = self.record("crowded", *arguments, flags=flags)
        report = self.report()
        self.assertAlmostEqual(report["queued_s"] / truths.pop("queued"), 1, delta=0.2)
        self.assertRegex(self.summary, rf"Queued for a CPU: {report['queued_s']:.2f} s, or \d+%")
        return truths, report

    def assert_covered(self, truths, report):
        """Five standard errors, where the interval has two."""
        for row in report["flat"]:
            if row["function"] in truths:
                share = truths[row["function"]] / report["total_s"]
                end = row["share_high"] if share > row["share"] else row["share_low"]
                self.assertLessEqual(abs(share - row["share"]), 2.5 * abs(end - row["share"]), row["function"])

    def assert_windows_are_full(self, report):
        """The one thread has neither a hole nor more than a window's length. A busy machine stretches
        both the run and its samples, so the windows are a part of the run."""
        length_s = report["elapsed_s"] / 5
        for start_s in (length_s, 2 * length_s, 3 * length_s):
            window = self.report("flat", "-s", start_s, "-e", start_s + length_s)
            self.assertAlmostEqual(window["total_s"], length_s, delta=length_s / 4, msg=f"from {start_s:.1f} s")

    def test_a_wait_by_yielding_keeps_its_time(self):
        for scenario, name, loops in (("yields", "yield", "bursts"), ("yields", "yield", "exact"),
                                      ("numbered_yields", "yield_by_number", "off")):
            with self.subTest(scenario=scenario, loops=loops):
                truths, report = self.record_crowded(scenario, 0.001, flags=[*HIGH_RATE, "--loops", loops])
                row = self.rows()[name]
                self.assertGreater(row["total_s"] + report["unplaced_s"], 0.9 * truths[name])
                self.assertLess(row["self_s"], 1.1 * truths[name])  # later waits for copies may lie beneath it
                self.assertLess(report["unplaced_s"], row["self_s"] / 2)
                self.assertEqual((row["activities"][0]["state"], row["activities"][0]["syscall"]), ("queued", "sched_yield"))
                self.assert_windows_are_full(report)

    def test_preemption_stays_in_its_phase(self):
        truths, report = self.record_crowded("phases")
        self.assert_covered(truths, report)
        rows = self.rows()
        self.assertGreater(rows["rivalled"]["total_s"] + report["unplaced_s"], 0.75 * truths["rivalled"])
        self.assert_windows_are_full(report)

    def test_what_cannot_be_placed_goes_to_no_function(self):
        for scenario in ("raw_yields", "wakings"):
            with self.subTest(scenario):
                truths, report = self.record_crowded(scenario, 0.001)
                rows = self.rows()
                placed_s = sum(seconds for frames, seconds in self.stacks() if "compute" in frames and UNPLACED not in frames)
                self.assertLess(placed_s, truths["compute"] + 0.2 * report["total_s"])
                self.assertAlmostEqual(rows[UNPLACED]["total_s"], report["unplaced_s"])
                self.assert_covered(truths, report)
                self.assert_windows_are_full(report)

    def test_threads_that_share_a_cpu_fill_each_window_once(self):
        one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
        self.record("crowded", "pair", before=one_cpu, flags=HIGH_RATE)
        for thread in (0, 1):
            for start_s in (0.2, 0.4, 0.6):
                window = self.report("flat", "--thread", thread, "-s", start_s, "-e", start_s + 0.2)
                self.assertAlmostEqual(window["total_s"], 0.2, delta=0.05)


@parallel
class Invented(Case):
    def write(self, rank, spans, unplaced_ms=0):
        """`spans` are a function that main calls, its milliseconds of CPU time, and the delay of each one."""
        records = (record(Kind.PROCESS, "id", 10**6, SAMPLE_US, "node", 100 + rank, 1, rank + 1, "/bin/app", 1, 2, TIMES_QUEUEING)
                   + record(Kind.MODULE, "/bin/app", 1) + record(Kind.THREAD, 100 + rank))
        for number, name in enumerate(["main", UNPLACED, *(span[0] for span in spans)], 1):
            records += (record(Kind.FUNCTION, int(name != UNPLACED), name) + record(Kind.LOCATION, number, number)
                        + record(Kind.STACK, max(number - 1, 1), number))
        for stack, (_, cpu_ms, delay_ms) in enumerate(spans, 3):
            records += record(Kind.SAMPLE, 1, 2 * SAMPLE_US * (1 + delay_ms), stack, 0, 0, OWNS_DELAY, 1,
                              SAMPLE_US, SAMPLE_US, SAMPLE_US * delay_ms) * cpu_ms
        if unplaced_ms:
            end_ms = unplaced_ms + sum(cpu_ms * (1 + delay_ms) for _, cpu_ms, delay_ms in spans)
            records += record(Kind.QUEUED, 1, 1000 * end_ms, 2, 1000 * unplaced_ms)
        (self.folder / "out.fwp").mkdir(exist_ok=True)
        (self.folder / f"out.fwp/node-{rank}.fws").write_bytes(HEADER + chunk(records + record(Kind.PROCESS_END)))

    def test_unplaced_time_widens_every_interval(self):
        self.write(0, [("solve", 300, 0), ("setup", 700, 0)])
        before = self.rows()["solve"]
        self.assertIn("Queued for a CPU: 0.00 s\n", self.flopwatch("report", "out.fwp").stdout)
        self.write(0, [("solve", 300, 0), ("setup", 700, 0)], unplaced_ms=1000)
        rows = self.rows()
        self.assertAlmostEqual(rows["solve"]["total_s"], 0.3)
        self.assertAlmostEqual(2 * rows["solve"]["share_low"], before["share_low"])
        self.assertAlmostEqual(2 * rows["solve"]["share_high"], before["share_high"] + 1)
        self.assertAlmostEqual(rows["main"]["share"], 1)
        self.assertAlmostEqual(rows["main"]["share_low"], 0.5, delta=0.005)
        self.assertAlmostEqual(self.report("flat", "-s", 1.5, "-e", 1.75)["unplaced_s"], 0.25)
        for view in ("summary", "tree", "flat", "callers", "lines", "ops", "regions", "ranks", "loops"):
            text = " ".join(self.flopwatch("report", "out.fwp", "--view", view).stdout.split())
            self.assertIn("Queued for a CPU: 1.00 s, or 50% of the time that threads were ready to run; "
                          "1.00 s of it is not placed", text, view)

    def test_a_rank_that_is_only_queued_holds_nobody_up(self):
        for computing, kind in (((1000, 1), "crowded_rank"), ((2000, 0), "imbalance")):
            self.write(0, [("solve", 1000, 0), ("MPI_Barrier", 1010, 0)])
            self.write(1, [("solve", *computing), ("MPI_Barrier", 10, 0)])
            self.assertEqual([finding["kind"] for finding in self.report("summary")["findings"]], [kind])

    def test_unplaced_time_is_not_a_ranks_work(self):
        self.write(0, [("solve", 1000, 0), ("MPI_Barrier", 1000, 0)])
        self.write(1, [("solve", 1000, 0)], unplaced_ms=1000)
        report = self.report("ranks")
        self.assertIsNone(report["slowest_rank"])
        for key in ("working_s", "unplaced_s", "queued_s"):
            self.assertAlmostEqual(report["by_rank"][1][key], 1, msg=key)
