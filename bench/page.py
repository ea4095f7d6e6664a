"""The HTML page of a large job."""

import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from tools import Flopwatch, call, seconds_for

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/live"))
from invented import invent  # noqa: E402

RANKS, STEPS = 64, 31_250
LOOPS = {"push": 900e-6, "deposit": 500e-6, "exchange": 300e-6, "solve": 200e-6}
OUTLIER_RANK, OUTLIER_STEP, OUTLIER_S = 37, 21_000, 0.05


def write_job() -> tuple[list[str], Counter[str]]:
    """Ten million regions with uneven times, as NESO-Particles writes them. Returns the files, and the flops by name."""
    chance = random.Random(1)
    flops: Counter[str] = Counter()
    for rank in range(RANKS):
        rows, now = [], 0.0
        for step in range(STEPS):
            begin = now
            for name, usual_s in LOOPS.items():
                is_outlier = (rank, step, name) == (OUTLIER_RANK, OUTLIER_STEP, "exchange")
                start, work = now + 2e-6, chance.randrange(1 << 20)
                now = start + (OUTLIER_S if is_outlier else usual_s * (0.5 + chance.random()))
                flops[f"loop:{name}"] += work
                rows.append(f'["loop","{name}",{start:.9f},{now:.9f},1,{4 * work},{work}]')
            rows.append(f'["main","step",{begin:.9f},{now + 1e-6:.9f},0]')
            now += 50e-6
        Path(f"job.{rank}.json").write_text(f'{{"rank":{rank},"events":[],"regions":[\n' + ",\n".join(rows) + "]}\n")
    return [f"job.{rank}.json" for rank in range(RANKS)], flops


def large_page(flopwatch: Flopwatch) -> bool:
    files, flops = write_job()
    writing_s = seconds_for(flopwatch.command, "html", *files)
    megabytes = Path("job.html").stat().st_size / 1e6
    seen = json.loads(call("node", Path(__file__).with_suffix(".js"), Path("job.html").resolve()).stdout)
    is_exact = sorted(seen["totals"]) == sorted([name, RANKS * STEPS, flops[name]] for name in [*flops, "main:step"])
    is_found = any((row[0], row[1], row[3]) == ("loop:exchange", f"rank {OUTLIER_RANK}, main thread", "50.0 ms")
                   for row in seen["outliers"])
    print("| Written in | Size | Usable in | A frame of panning | 95th percentile | An idle frame | Totals exact | Outlier listed |")
    print("|--:|--:|--:|--:|--:|--:|---|---|")
    print(f"| {writing_s:.1f} s | {megabytes:.1f} MB | {seen['usable_s']:.2f} s | {seen['pan_frame_ms']:.0f} ms | "
          f"{seen['slow_frame_ms']:.0f} ms | {seen['idle_frame_ms']:.0f} ms | {'yes' if is_exact else 'NO'} | {'yes' if is_found else 'NO'} |")
    return (megabytes <= 20 and seen["usable_s"] <= 2 and seen["pan_frame_ms"] <= 2 * seen["idle_frame_ms"]
            and is_exact and is_found and seen["says_merged"] and not seen["faults"])


def huge_job(flopwatch: Flopwatch) -> bool:
    """Each rank has 1,000 samples in 22 stacks."""
    ranks, slow_rank = 10_000, 7777
    chance = random.Random(1)
    for rank in range(ranks):
        stacks: dict[tuple[str, ...], int] = {("main", "step", f"part_{i}"): chance.randint(15, 25) for i in range(20)}
        stacks["main", "step", "assemble"] = 500 if rank == slow_rank else 100
        stacks["main", "step", "MPI_Allreduce"] = 1000 - sum(stacks.values())
        invent(Path("job.fwp"), stacks, host=f"node{rank // 100}", rank=rank)
    start = time.monotonic()
    with open("ranks.json", "w") as output:
        view = subprocess.Popen([flopwatch.command, "report", "job.fwp", "--view", "ranks", "--json"], stdout=output)
        kilobytes = os.wait4(view.pid, 0)[2].ru_maxrss
    seconds = time.monotonic() - start
    writing_s = seconds_for(flopwatch.command, "html", "job.fwp")
    megabytes = Path("job.html").stat().st_size / 1e6
    shown = call("node", Path(__file__).with_name("page_text.js"), Path("job.html").resolve()).stdout
    is_found = json.loads(Path("ranks.json").read_text())["slowest_rank"] == slow_rank and f"Rank {slow_rank} holds the others up" in shown
    print("| Ranks view | Its memory | Page written in | Size | Slow rank found |\n|--:|--:|--:|--:|---|")
    print(f"| {seconds:.1f} s | {kilobytes / 1e3:.0f} MB | {writing_s:.1f} s | {megabytes:.1f} MB | {'yes' if is_found else 'NO'} |")
    return seconds <= 10 and kilobytes <= 2e6 and megabytes <= 25 and is_found


BENCHMARKS = {
    "huge-job": (huge_job, "for 10,000 ranks, the ranks view in 10 s and 2 GB, and a page of 25 MB that names the slow rank"),
    "large-page": (large_page, "64 ranks and ten million regions give at most 20 MB, usable in 2 s, at half the "
                               "screen's frame rate or better, with exact totals and the outlier listed"),
}
