"""Under each ulimit a program prints and returns what it does unprofiled. The limits and the programs'
demands are drawn from a seed. FLOPWATCH_LIMIT_DRAWS asks for more of them."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, PROGRAMS, Case, parallel, under_limit

DRAWS = int(os.environ.get("FLOPWATCH_LIMIT_DRAWS", "3"))
# What docs/run.md says that flopwatch takes of a limit.
OUR_TASKS = 2
OUR_SHARE_OF_MEMORY = 0.5


def tasks_of(user):
    found = 0
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            text = status.read_text()
        except OSError:
            continue
        if re.search(rf"^Uid:\t{user}\t", text, re.M):
            found += int(re.search(r"^Threads:\t(\d+)", text, re.M)[1])
    return found


@parallel
class EveryLimit(Case):
    needs = ["unsanitized"]  # ASan itself needs more of most limits

    def setUp(self):
        super().setUp()
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "install")
        shutil.copy(PROGRAMS / "resources", self.folder)
        self.folder.chmod(0o777)
        # Root is exempt from some limits, and others count all that a user has. So it becomes a user who has nothing.
        unused = 1_000_000 + os.getpid() if "4294967295" in Path("/proc/self/uid_map").read_text() else 65533
        self.user = {"user": unused, "group": unused, "extra_groups": []} if os.geteuid() == 0 else {}
        self.random = random.Random(self.id())

    def draw(self, low, high):
        """Each tenfold of the range is as likely as another."""
        return round(low * (high / low) ** self.random.random())

    def outcome(self, *words):
        done = subprocess.run([str(word) for word in words], cwd=self.folder, stdin=subprocess.DEVNULL, text=True,
                              capture_output=True, timeout=120, **self.user)
        return done.stdout, 128 - done.returncode if done.returncode < 0 else done.returncode, done.stderr

    def compare(self, limit, *scenario):
        flags = self.random.choice([[], [], ["--rate", 3000], ["--no-ops"], ["--no-perf"]])
        with self.subTest(limit=limit, scenario=scenario, flags=flags):
            *plain, _ = self.outcome(*under_limit(limit), "./resources", *scenario)
            *profiled, said = self.outcome(*under_limit(limit), "install/bin/flopwatch", "run", "-o", "out.fwp", *flags,
                                           "--", "./resources", *scenario)
            self.assertEqual(profiled, plain, said)
            self.assertRegex(said, r"(?s)Saved out.fwp|nothing was recorded\. .*`ulimit")
            self.assertNotRegex(said, "the recorder (failed|ran out)|unfinished|setuid")
            if "Saved" in said and scenario[0] == "children":
                self.check_count(int(plain[0].split()[1]) + 1)
        shutil.rmtree(self.folder / "out.fwp", ignore_errors=True)

    def check_count(self, processes):
        report = self.report()
        lost = re.search(r"missing from the profile: (\d+)", " ".join(report["warnings"]))
        self.assertEqual(report["processes"] + (int(lost[1]) if lost else 0), processes)

    def compare_all(self, limit, *scenarios, most_tasks=40):
        usual = [("compute", self.random.choice([0, 3])), ("crash",), ("threads", self.draw(1, min(most_tasks, 12))),
                 ("children", self.draw(1, most_tasks), "exec")]
        for scenario in usual + list(scenarios):
            self.compare(limit, *scenario)

    def values(self, low, high):
        return [low] + [self.draw(low, high) for _ in range(DRAWS)]

    def test_address_space(self):
        for kb in self.values(20_000, 2_000_000) + self.values(120_000, 250_000):
            self.compare_all(f"-v {kb}", ("allocate", int(kb * OUR_SHARE_OF_MEMORY)), ("allocate", kb))

    def test_data(self):
        for kb in self.values(20_000, 500_000):
            self.compare_all(f"-d {kb}", ("allocate", int(kb * OUR_SHARE_OF_MEMORY)), ("allocate", kb))

    def test_descriptors(self):
        for count in self.values(14, 300):
            self.compare_all(f"-n {count}", *(("descriptors", left) for left in (0, self.draw(1, 6))))

    def test_pending_signals(self):
        for count in [0] + self.values(1, 3000):
            self.compare_all(f"-i {count}", *([("timers", count - count // 8)] if self.user else []))

    def test_locked_memory(self):
        for kb in [0, 8192] + self.values(4, 1000):
            self.compare_all(f"-l {kb}", ("lock", max(kb, 4)), ("lock", kb + 4))

    def test_stack(self):
        for kb in self.values(64, 8192):
            self.compare_all(f"-s {kb}", ("recurse", kb - 48), ("recurse", kb + 1))
        self.compare_all("-s hard")

    def test_processes(self):
        # An ordinary user's other processes come and go, so there the limit cannot be made tight.
        others = 0 if self.user else tasks_of(os.getuid()) + 1000
        for most in self.values(1, 60):
            self.compare_all(f"-u {others + OUR_TASKS + 1 + most}", ("children", most), ("threads", most), most_tasks=most)

    def test_file_size(self):
        for kb in self.values(1, 100_000) + self.values(85_000, 130_000):
            self.compare_all(f"-f {kb}", ("write_file", kb - 1), ("write_file", kb), ("write_file", kb, "fatal"))
