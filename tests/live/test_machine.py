"""flopwatch machine. Its figures are checked on stored curves, and in the benchmarks."""

import csv
import json
import os
import pty
import subprocess
import time

from harness import FIXTURES, FLOPWATCH, Case

STORED = FIXTURES / "machines/zen4-idle.json"


def masks_of_probes(pid):
    time.sleep(0.01)
    try:
        return {cpu for thread in os.listdir(f"/proc/{pid}/task") if int(thread) != pid for cpu in os.sched_getaffinity(int(thread))}
    except (FileNotFoundError, ProcessLookupError):
        return set()


class Machine(Case):
    def machine(self, *words, **options):
        return self.flopwatch("machine", *words, env={"XDG_CACHE_HOME": str(self.folder / "cache")}, **options)

    def changed(self, change):
        machine = json.loads(STORED.read_text())
        change(machine)
        (self.folder / "changed.json").write_text(json.dumps(machine))
        return "changed.json"

    def test_a_measurement_is_whole_and_is_saved(self):
        self.assertIn("run `flopwatch machine` once", self.machine("--saved", status=1).stderr)
        measured = json.loads(self.machine("--budget", 1, "--json").stdout)
        self.assertEqual(measured["curves"]["latency"][0]["bytes"], 4096)
        self.assertGreater(measured["curves"]["latency"][-1]["bytes"], measured["caches"][-1]["reported_bytes"] or 0)
        with open("/proc/cpuinfo") as file:
            flags = set(file.read().split())
        wanted = {"scalar", "sse2"} | {name for name, flag in (("avx2", "fma"), ("avx512", "avx512f")) if flag in flags}
        for precision in ("single", "double"):
            self.assertLessEqual(wanted, {peak["instructions"] for peak in measured["peaks"] if peak["precision"] == precision})
        saved = json.loads(self.machine("--saved", "--json").stdout)
        self.assertEqual((saved["curves"], saved["peaks"]), (measured["curves"], measured["peaks"]))
        self.assertEqual(saved["costs_ns"], measured["costs_ns"])
        self.assertTrue(all(measured["costs_ns"].values()), measured["costs_ns"])

    def test_the_costs_of_instructions_are_optional(self):
        self.assertNotIn("ns each", self.machine("--from", STORED).stdout)
        self.assertNotIn("costs_ns", json.loads(self.machine("--from", STORED, "--json").stdout))
        path = self.changed(lambda machine: machine.update(costs_ns={"dependent_add": 0.75, "load": None, "later": 1}))
        self.assertRegex(self.machine("--from", path).stdout, r"dependent chain\n +add +0\.75\n +multiply or FMA +-\n")
        self.assertIn("\ncost,dependent_add,1,,0.75,ns\n", self.machine("--from", path, "--csv").stdout)
        path = self.changed(lambda machine: machine.update(costs_ns={"load": -1}))
        self.assertIn('"load" is missing or impossible', self.machine("--from", path, status=1).stderr)

    def test_it_keeps_to_the_affinity_mask_and_shows_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        cpu = max(os.sched_getaffinity(0))
        command = ["taskset", "-c", str(cpu), FLOPWATCH, "machine", "--budget", "1", "--json", "--no-save"]
        seen = set()
        with open(self.folder / "out.json", "w") as output, subprocess.Popen(
                command, stdout=output, stderr=terminal, env=os.environ | {"TERM": "xterm", "XDG_CACHE_HOME": str(self.folder)}) as process:
            while process.poll() is None:
                seen |= masks_of_probes(process.pid)
        self.assertEqual((process.returncode, seen), (0, {cpu}))
        self.assertEqual(json.loads((self.folder / "out.json").read_text())["threads"], 1)
        self.assertIn(b"%  measuring the machine", os.read(screen, 4096))
        self.assertEqual(os.listdir(self.folder), ["out.json"])

    def test_a_cache_folder_that_cannot_be_made_loses_nothing(self):
        (self.folder / "cache").touch()
        done = self.machine("--budget", 1)
        self.assertIn("GFLOP/s", done.stdout)
        self.assertIn("XDG_CACHE_HOME", done.stderr)

    def test_the_text_sets_measured_beside_reported(self):
        text = self.machine("--from", self.changed(lambda machine: machine["caches"][2].update(reported_bytes=96 << 20))).stdout
        self.assertRegex(text, r"L1 +33\.2 KiB +32 KiB to 36 KiB +1\.08 ns +32 KiB × 2\n")
        self.assertRegex(text, r"L3 .* 96 MiB shared disagrees\n")
        self.assertRegex(text, r"Latency in ns, by working set\n +L1 +L2 +L3\n")

    def test_a_flat_curve_has_no_clear_step(self):
        path = self.changed(lambda machine: [point.update(latency_ns=5) for point in machine["curves"]["latency"]])
        self.assertRegex(self.machine("--from", path).stdout, r"L2 +no clear step +- +1 MiB")
        result = json.loads(self.machine("--from", path, "--json").stdout)
        self.assertEqual([cache["measured_bytes"] for cache in result["caches"]], [None] * 3)

    def test_csv_has_the_curves(self):
        rows = list(csv.DictReader(self.machine("--from", STORED, "--csv").stdout.splitlines()))
        self.assertEqual([(int(row["bytes"]), float(row["value"])) for row in rows if row["quantity"] == "latency"],
                         [(point["bytes"], point["latency_ns"]) for point in json.loads(STORED.read_text())["curves"]["latency"]])
        self.assertEqual({(row["quantity"], row["threads"]) for row in rows if row["unit"] != "ns"},
                         {(quantity, threads) for quantity in ("bandwidth", "peak") for threads in "12"})

    def test_bad_input_names_its_cause(self):
        (self.folder / "cut.json").write_text(STORED.read_text()[:500])
        self.assertIn("cannot read cut.json", self.machine("--from", "cut.json", status=1).stderr)
        for change, cause in (({"version": 2}, "newer flopwatch"), ({"peaks": []}, '"peaks" is missing')):
            self.assertIn(cause, self.machine("--from", self.changed(lambda machine: machine.update(change)), status=1).stderr)
        for words in (["--json", "--csv"], ["--budget", 0], ["--saved", "--budget", 2], ["stray"]):
            self.machine(*words, status=2)
