"""Line profiles: how honest their intervals are, and how fast a report is."""

import os
from statistics import median

from sampling import DEFAULT_RATE, OPENBLAS, sized
from tools import Flopwatch, Workload, call, seconds_for


def coverage(flopwatch: Flopwatch) -> bool:
    """The program times three of its lines. Each run is one trial for each line."""
    runs = 200
    covered = {"small": 0, "medium": 0, "large": 0}
    shares = dict.fromkeys(covered, 0.0)
    for _ in range(runs):
        output = flopwatch.record(Workload("turns", [flopwatch.programs / "sources", "turns", 0.6]), DEFAULT_RATE)
        report = flopwatch.report("lines")
        for name, seconds in map(str.split, output.splitlines()):
            share = float(seconds) / report["total_s"]
            shares[name] += share / runs
            covered[name] += any(row["share_low"] <= share <= row["share_high"]
                                 for row in report["lines"] if f"/* {name} */" in row["text"])
    print("| True share | Intervals that cover it |\n|--:|--:|")
    for name, count in covered.items():
        print(f"| {shares[name]:.0%} | {count} of {runs} |")
    return all(0.90 <= count / runs <= 0.99 for count in covered.values())


def report_time(flopwatch: Flopwatch) -> bool:
    """perf follows frame pointers here, which is its fastest way; with DWARF stacks the run would fill 8 GB."""
    rate, cores = 5000, len(os.sched_getaffinity(0))
    one = sized("gmp", [flopwatch.programs / "kernels", "gmp"], OPENBLAS, 1.05e6 / rate / cores)
    every_core = Workload("gmp", ["sh", "-c", f'for i in $(seq {cores}); do "$@" & done; wait', "sh", *one.command])
    flopwatch.record(every_core, rate)
    call("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", rate, "-g", "-o", "perf.data", "--", *every_core.command)
    theirs = median(seconds_for("perf", "report", "-i", "perf.data", "--stdio") for _ in range(3))
    samples = flopwatch.report("flat")["samples"]
    print(f"{samples} samples; perf report takes {theirs:.2f} s.\n\n| View | Seconds | Of perf's |\n|---|--:|--:|")
    worst = 0.0
    for view in ("summary", "tree", "lines"):
        ours = median(seconds_for(flopwatch.command, "report", "bench.fwp", "--view", view) for _ in range(5))
        print(f"| {view} | {ours:.2f} | {ours / theirs:.2f} |")
        worst = max(worst, ours)
    return samples >= 1e6 and worst < 1 and worst <= theirs / 5


BENCHMARKS = {
    "coverage": (coverage, "95% intervals cover the truth in 90 to 99% of runs"),
    "report-time": (report_time, "a report over a million samples in under a second, and a fifth of perf's time"),
}
