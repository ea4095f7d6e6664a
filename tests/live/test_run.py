"""`flopwatch run` as a command: what passes through it, what it refuses, and what it leaves."""

import os
import re
import shutil
import subprocess

from harness import FLOPWATCH, PROGRAMS, Case, parallel
from needs import require


@parallel
class Run(Case):
    def names(self):
        return sorted(path.name for path in self.folder.iterdir())

    def test_input_output_arguments_and_status_are_the_programs(self):
        script = 'cat; printf "[%s]" "$@"; exit 7'
        done = self.flopwatch("run", "sh", "-c", script, "sh", "--help", "-o", "--", "", "\udcff", input="typed", status=7)
        self.assertEqual(done.stdout, "typed[--help][-o][--][][\udcff]")
        self.assertIn("Saved sh.fwp", done.stderr)

    def test_signal_mask_limits_and_descriptors_are_untouched(self):
        probe = ["sh", "-c", "grep SigBlk /proc/self/status; ulimit -n; ls /proc/self/fd; cat /proc/self/timerslack_ns"]
        self.assertEqual(self.flopwatch("run", "--", *probe).stdout, self.call(*probe).stdout)

    def test_an_earlier_recording_is_moved_not_lost(self):
        self.flopwatch("run", "-o", "out.fwp", "--", "echo", "first")
        done = self.flopwatch("run", "-o", "out.fwp/", "--", "echo", "second")
        earlier, = set(self.names()) - {"out.fwp"}
        self.assertIn(earlier, done.stderr)
        self.assertEqual([run["command"] for run in self.report(recording=earlier)["runs"]], ["echo first"])
        self.assertEqual([run["command"] for run in self.report()["runs"]], ["echo second"])

    def test_a_run_whose_folder_is_taken_or_renamed_sums_up_its_own(self):
        for mishap in (f"env -u LD_PRELOAD -u FLOPWATCH_CHANNEL '{FLOPWATCH}' run -q -o out.fwp true", "mv out.fwp kept"):
            done = self.flopwatch("run", "-o", "out.fwp", "--", "sh", "-c", mishap)
            saved = re.search(r"^Saved (.*)\. Next", done.stderr, re.M)[1]
            self.assertIn(f"This run is in {saved}", done.stderr)
            self.assertRegex(done.stderr, r"(?m)^sh: .* elapsed")
            self.assertIn(mishap.split()[-1], self.report(recording=saved)["runs"][0]["command"])
            self.assertTrue(self.report(recording=saved)["runs"][0]["command"].startswith("sh "))

    def test_runs_that_start_together_each_keep_their_recording(self):
        gate, opener = os.pipe()
        runs = [subprocess.Popen(["sh", "-c", 'read go; exec "$@"', "sh", FLOPWATCH, "run", "-o", "out.fwp", "true", str(number)],
                                 cwd=self.folder, stdin=gate, stderr=subprocess.PIPE, text=True) for number in range(32)]
        os.close(opener)
        os.close(gate)
        for run in runs:
            self.assertIn("Saved", run.communicate()[1])
            self.assertEqual(run.returncode, 0)
        commands = [run["command"] for name in self.names() for run in self.report(recording=name)["runs"]]
        self.assertCountEqual(commands, [f"true {number}" for number in range(32)])

    def test_what_is_deleted_during_the_run_is_not_called_saved(self):
        for script, status in (("rm -r out.fwp", 125), ("rm -r out.fwp; mkdir out.fwp; exit 3", 3), ("rm out.fwp/*", 125)):
            done = self.flopwatch("run", "-o", "out.fwp", "--", "sh", "-c", script, status=status)
            self.assertIn("was deleted while the program ran", done.stderr)
            self.assertNotIn("Saved", done.stderr)
            shutil.rmtree(self.folder / "out.fwp", ignore_errors=True)
        done = self.flopwatch("run", "-q", "-o", "out.fwp", "--", "sh", "-c", "rm out.fwp/*-$$-1.fws")
        self.assertIn("some files of out.fwp were deleted", done.stderr)

    def test_ranks_share_a_folder_and_jobs_do_not(self):
        for job in ("1", "2"):
            ranks = [subprocess.Popen([FLOPWATCH, "run", "-o", "out.fwp", "sleep", "0.1"], cwd=self.folder,
                                      stderr=subprocess.DEVNULL,
                                      env=os.environ | {"PMIX_NAMESPACE": job, "PMIX_RANK": str(rank)})
                     for rank in range(6)]
            self.assertEqual([rank.wait() for rank in ranks], [0] * 6)
        self.assertEqual([self.report(recording=name)["processes"] for name in self.names()], [6, 6])
        self.assertEqual(self.report("flat", "--rank", "1,3-4")["processes"], 3)

    def refused(self, *words, status, saying):
        before = self.names()
        done = self.flopwatch("run", *words, status=status)
        self.assertIn(saying, done.stderr)
        self.assertEqual(done.stdout, "")
        self.assertEqual(self.names(), before)

    def script(self, name, text, mode=0o755):
        (self.folder / name).write_text(text, newline="")
        (self.folder / name).chmod(mode)

    def test_commands_that_cannot_run(self):
        self.script("plain", "#!/bin/sh\n", 0o644)
        self.script("windows", "#!/bin/sh\r\n")
        self.refused(status=125, saying="name a program")
        self.refused("no-such-command", status=127, saying="command not found")
        self.refused("windows", status=127, saying="write ./windows")
        self.refused("./windows", status=127, saying="Windows line break")
        self.refused("./plain", status=126, saying="chmod +x")
        self.refused("/tmp", status=126, saying="is a folder")
        self.refused("--rate", "0", "true", status=125, saying="from 1 to 5000")

    def test_programs_that_cannot_be_sampled(self):
        self.refused(PROGRAMS / "timing_static", status=125, saying="without -static")
        self.script("script", f"#!{PROGRAMS}/timing_static\n")
        self.refused("./script", status=2, saying="nothing was recorded")

    def test_a_setuid_program(self):
        require("setuid")
        copy = shutil.copy("/bin/true", self.folder)
        os.chown(copy, 65534, -1)
        os.chmod(copy, 0o4755)
        self.refused("./true", status=125, saying="setuid")

    def test_outputs_that_cannot_be_used(self):
        self.script("notes", "mine")
        (self.folder / "data").mkdir()
        self.script("data/results", "mine")
        self.refused("-o", "/proc/out.fwp", "echo", "ran", status=125, saying="choose a writable place")
        self.refused("-o", "missing/out.fwp", "echo", "ran", status=125, saying="No such file")
        for name in ("notes", "data"):
            self.refused("-o", name, "echo", "ran", status=125, saying="is not a recording")
        self.assertEqual((self.folder / "data/results").read_text(), "mine")

    def test_a_recording_outlives_its_program(self):
        shutil.copy(PROGRAMS / "timing", self.folder / "a; b\033[31m\udce9")
        done = self.flopwatch("run", "-o", "out.fwp", "--", "./a; b\033[31m\udce9", "halves")
        self.assertNotIn("\033", done.stderr)
        self.assertIn("a; b\\x1b[31m\\xe9", done.stderr)
        (self.folder / "a; b\033[31m\udce9").unlink()
        self.assertIn("compute", self.rows())

    def test_every_command_has_help_with_an_example(self):
        for command in ([], ["run"], ["report"], ["annotate"], ["export"]):
            self.assertRegex(self.flopwatch(*command, "--help").stdout, r"Examples?:\n  flopwatch ")
        self.assertRegex(self.flopwatch("--version").stdout, r"^flopwatch \d")
