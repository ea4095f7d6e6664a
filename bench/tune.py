"""`flopwatch tune` beside running every value equally often, on invented costs and on real ones."""

import json
import random
from statistics import median

from ops import figure
from tools import Flopwatch, call

BLOCKS = [2**power for power in range(11)]


def invented(flopwatch: Flopwatch) -> bool:
    done = call(flopwatch.programs / "tune_trials", 500, check=False)
    print(done.stdout, end="")
    return done.returncode == 0


def against_sweep(flopwatch: Flopwatch) -> bool:
    """The sweep goes by the example's own clock, and shares no code with the tuner."""
    program = flopwatch.command.parent.parent / "examples/transpose"
    tunings = [json.loads(call(flopwatch.command, "tune", "--json", "--budget", 10, "--param", "block=1:1024:x2",
                               "--region", "transpose", "--", program, "{block}").stdout) for _ in range(3)]
    seconds: dict[int, list[float]] = {block: [] for block in BLOCKS}
    order = random.Random(1)
    for _ in range(21):
        for block in order.sample(BLOCKS, len(BLOCKS)):
            seconds[block].append(figure(call(program, block).stdout, "seconds"))
    typical = {block: median(times) for block, times in seconds.items()}
    over_best = {block: time / min(typical.values()) for block, time in typical.items()}
    print(f"| Block | {' | '.join(map(str, BLOCKS))} |\n|---|{'--:|' * len(BLOCKS)}")
    print(f"| The sweep's time over its best | {' | '.join(f'{ratio:.2f}' for ratio in over_best.values())} |")
    print("\n| Chosen | Runs | Gain | The sweep's gain |\n|--:|--:|---|--:|")
    for tuning in tunings:
        gain = tuning["gain"]
        print(f"| {tuning['best']} | {tuning['runs']} | {gain['ratio']:.2f} ({gain['ratio_low']:.2f} to {gain['ratio_high']:.2f}) "
              f"over {gain['over']} | {typical[gain['over']] / typical[tuning['best']]:.2f} |")
    return all(over_best[tuning["best"]] <= 1.05 for tuning in tunings)


BENCHMARKS = {
    "tune-invented": (invented, "within 2% in 95% of trials, in half of uniform repetition's runs; "
                                "false gains in at most 5%"),
    "tune-sweep": (against_sweep, "each choice within 5% of the best of an independent sweep"),
}
