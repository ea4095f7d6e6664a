"""The HTML page of a large job."""

import json
import random
from collections import Counter
from pathlib import Path

from tools import Flopwatch, call, seconds_for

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


BENCHMARKS = {
    "large-page": (large_page, "64 ranks and ten million regions give at most 20 MB, usable in 2 s, at half the "
                               "screen's frame rate or better, with exact totals and the outlier listed"),
}
