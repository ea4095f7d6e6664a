"""A program survives samples at the worst moments."""

import os

from harness import LIBRARIES, Case
from test_habits import PLUGINS

TURMOIL_RUNS = int(os.environ.get("FLOPWATCH_TURMOIL_RUNS", 6))


class Turmoil(Case):
    def test_exceptions_jumps_and_locks_at_the_top_rate(self):
        for run in range(TURMOIL_RUNS):
            flags = ["--rate", 5000, *[[], ["--no-ptrace"], ["--no-perf"]][run % 3]]
            truths = self.record("turmoil", 200, *PLUGINS, LIBRARIES / "blas/libblas.so.3", flags=flags)
            self.assertEqual(truths, {"survived": 1})
