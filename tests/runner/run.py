"""Runs one test for CTest, and tells a skip from a pass.

usage: run.py case FOLDER MODULE.CLASS.METHOD
       run.py node NODE FILE
       run.py program NEED,... COMMAND...

With FLOPWATCH_STRICT_SKIPS set, a skip that needs.py does not expect is a failure.
"""

import os
import re
import subprocess
import sys
import unittest
from dataclasses import dataclass
from pathlib import Path

import needs

SKIPPED = 77
LIVE = Path(__file__).resolve().parent.parent / "live"


@dataclass
class Outcome:
    has_failed: bool
    skips: list[str]


def run_case(folder: str, name: str) -> Outcome:
    sys.path[1:1] = [folder, str(LIVE)]
    suite = unittest.defaultTestLoader.loadTestsFromName(name)
    is_empty = suite.countTestCases() == 0
    result = unittest.TextTestRunner().run(suite)
    skips = [reason for _, reason in result.skipped] + ["is expected to fail" for _ in result.expectedFailures]
    return Outcome(is_empty or not result.wasSuccessful(), skips)


def run_node(node: str, file: str) -> Outcome:
    """A file's cases share one browser, so the whole file counts as skipped if one of them is."""
    done = subprocess.run([node, "--test-reporter=tap", file], stdout=subprocess.PIPE, text=True, errors="replace")
    print(done.stdout)
    is_empty = not re.search(r"^# tests [1-9]", done.stdout, re.M)
    skips = re.findall(r"^ *(?:not )?ok \d+ .* # (?:SKIP|TODO) ?(.*)", done.stdout, re.M)
    return Outcome(is_empty or done.returncode != 0, skips)


def run_program(names: str, *command: str) -> Outcome:
    try:
        needs.require(*names.split(","))
    except unittest.SkipTest as skip:
        return Outcome(False, [str(skip)])
    return Outcome(subprocess.run(command).returncode != 0, [])


def exit_status(outcome: Outcome) -> int:
    has_failed = outcome.has_failed
    for reason in outcome.skips:
        is_refused = bool(os.environ.get("FLOPWATCH_STRICT_SKIPS")) and not needs.is_expected(reason)
        print(f"{'Unexpected skip' if is_refused else 'Skipped'}: {reason}")
        has_failed |= is_refused
    return 1 if has_failed else SKIPPED if outcome.skips else 0


if __name__ == "__main__":
    kind, *arguments = sys.argv[1:]
    sys.exit(exit_status({"case": run_case, "node": run_node, "program": run_program}[kind](*arguments)))
