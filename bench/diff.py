"""`flopwatch diff` on real runs: how often it cries wolf, and what it finds.

Each round records every variant once. A comparison takes its runs from neighbouring rounds, and the
next one starts a round later, so comparisons share runs and are not independent.
"""

import json
import os
import random
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from statistics import mean, stdev
from typing import Any

from tools import Flopwatch, call

STEPS, RATE, ROUNDS, LEVEL = 30, 1000, 40, 0.05
# The percentages of the stencil's work, and of all work.
VARIANTS = {"first": (100, 100), "second": (100, 100), "stencil+50": (150, 100), "stencil+200": (300, 100),
            "all+20": (100, 120), "all+100": (100, 200)}
SAME = ("first", "second")
Sides = tuple[list[str], list[str]]


def path(machine: str, variant: str, round_number: int) -> str:
    return f"{machine}.{variant}.{round_number}.fwp"


@contextmanager
def neighbours(seed: int) -> Iterator[None]:
    """Keeps from none to twice all of the cores busy, for up to two seconds at a time."""
    chance, cores, done = random.Random(seed), len(os.sched_getaffinity(0)), threading.Event()

    def disturb() -> None:
        while not done.is_set():
            spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"])
                        for _ in range(chance.randint(0, 2 * cores))]
            done.wait(chance.uniform(0.05, 2))
            for spinner in spinners:
                spinner.kill()
                spinner.wait()

    thread = threading.Thread(target=disturb)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def record(flopwatch: Flopwatch, machine: str, rounds: range) -> None:
    with neighbours(rounds.start) if machine == "busy" else nullcontext():
        for number in rounds:
            # In a fixed order, a variant would always find the machine as the same other one left it.
            variants = list(SAME if machine == "busy" else VARIANTS)
            for variant in random.Random(number).sample(variants, len(variants)):
                call(flopwatch.command, "run", "-q", "--rate", RATE, "-o", path(machine, variant, number), "--",
                     flopwatch.programs / "steps", STEPS, *VARIANTS[variant])


def comparisons(machine: str, variant: str, count: int, by_turns: bool) -> Iterator[Sides]:
    later = 0 if by_turns else count
    for start in range(ROUNDS - count - later + 1):
        yield ([path(machine, "first", start + i) for i in range(count)],
               [path(machine, variant, start + later + i) for i in range(count)])


def compare(flopwatch: Flopwatch, sides: Sides, *flags: str) -> dict[str, Any]:
    done = call(flopwatch.command, "diff", "--json", *flags, *sides[0], "--vs", *sides[1], check=False)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


def raises_alarm(result: dict[str, Any]) -> bool:
    rows = [result["whole"], *result["functions"], *result["ops"], *result["regions"]]
    return any(row["verdict"] or row["rate"] and row["rate"]["verdict"] for row in rows)


def finds(result: dict[str, Any], variant: str) -> bool:
    if variant.startswith("all"):
        return result["whole"]["verdict"] == "slower"
    return any(row["name"].endswith("stencil") and row["verdict"] == "slower"
               for row in result["functions"] + result["regions"])


def layout(count: int, by_turns: bool) -> str:
    return "1" if count == 1 else f"{count}, {'by turns' if by_turns else 'one side first'}"


def false_alarms(flopwatch: Flopwatch, machine: str) -> bool:
    elapsed = [compare(flopwatch, sides)["whole"]["before_s"] for sides in comparisons(machine, "second", 1, True)]
    print(f"\nThe {machine} machine: a run takes {mean(elapsed):.2f} s, with a standard deviation of "
          f"{stdev(elapsed) / mean(elapsed):.0%}.\n")
    print("| Runs a side | Comparisons | Any row | Any row, `--time cpu` | `--fail-above 0` | Any row, `--drift 0` |")
    print("|---|--:|--:|--:|--:|--:|")
    met = True
    for count, by_turns in ((1, True), (2, True), (3, True), (5, False), (4, True), (5, True), (10, True)):
        every = list(comparisons(machine, "second", count, by_turns))
        results = [compare(flopwatch, sides, "--fail-above", "0") for sides in every]
        alarms = [sum(map(raises_alarm, results)),
                  sum(raises_alarm(compare(flopwatch, sides, "--time", "cpu")) for sides in every),
                  sum(result["gate"]["verdict"] == "fail" for result in results)]
        trusting = sum(raises_alarm(compare(flopwatch, sides, "--drift", "0")) for sides in every)
        print(f"| {layout(count, by_turns)} | {len(every)} | {' | '.join(map(str, alarms))} | {trusting} |", flush=True)
        met &= max(alarms) <= LEVEL * len(every)
    return met


def power(flopwatch: Flopwatch) -> bool:
    planted = [variant for variant in VARIANTS if variant not in SAME]
    print(f"\n| Runs a side | {' | '.join(f'{variant}%' for variant in planted)} |\n|---|{'--:|' * len(planted)}")
    found: dict[tuple[int, bool], dict[str, float]] = {}
    for runs in ((1, True), (3, True), (5, False), (5, True), (10, True), (20, True)):
        found[runs] = {variant: mean(finds(compare(flopwatch, sides), variant)
                                     for sides in comparisons("idle", variant, *runs)) for variant in planted}
        print(f"| {layout(*runs)} | {' | '.join(f'{share:.0%}' for share in found[runs].values())} |", flush=True)
    return found[1, True]["stencil+200"] >= 0.8 and found[5, True]["stencil+50"] >= 0.8


def judge(flopwatch: Flopwatch) -> bool:
    return all([false_alarms(flopwatch, "idle"), false_alarms(flopwatch, "busy"), power(flopwatch)])


def alarms_and_power(flopwatch: Flopwatch) -> bool:
    for machine in ("idle", "busy"):
        record(flopwatch, machine, range(ROUNDS))
    return judge(flopwatch)


BENCHMARKS = {
    "diff": (alarms_and_power, "false alarms in at most 5% of comparisons; in 80% of them, one run a side finds a "
                               "function that takes three times as long, and five find one that takes half as long again"),
}
