"""Signals, stops and a full disk: the program feels each as it would unprofiled, and nothing is lost."""

import os
import pty
import signal
import stat
import subprocess
import time
from pathlib import Path

from harness import FLOPWATCH, HIGH_RATE, PROGRAMS, Case


def members_of(session):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, its_session = path.read_text().rsplit(")", 1)[1].split()[:4]
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            found.append(int(path.parent.name))
    return found


class Mishaps(Case):
    def start(self, *words, flags=(), **options):
        """Returns flopwatch, in a session of its own, and the program's pid."""
        run = subprocess.Popen([FLOPWATCH, "run", "-q", "-o", "out.fwp", *map(str, [*flags, PROGRAMS / "habits", *words])],
                               cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1,
                               stderr=subprocess.DEVNULL, start_new_session=True, **options)
        self.addCleanup(run.__exit__, None, None, None)
        return run, int(run.stdout.readline().split()[1])

    def finish(self, run, status=0):
        run.stdin.close()
        self.assertEqual(run.wait(60), status)

    def eventually(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def caught(self, run):
        run.stdin.write("\n")
        return float(run.stdout.readline().split()[1])

    def await_samples(self, count=20):
        self.eventually(lambda: any(path.stat().st_size > 100 for path in self.folder.glob("out.fwp/*-*-*.fws")))
        self.eventually(lambda: self.report()["samples"] > count)

    def test_a_signal_arrives_once_however_it_is_sent(self):
        """Real-time signals queue, so a second copy would be counted."""
        number = signal.SIGRTMIN + 3
        for leaves_group in ([], ["own group"]):
            run, _ = self.start("count_signals", number, *leaves_group)
            ways = [lambda: os.killpg(run.pid, number), lambda: os.kill(run.pid, number)]
            if not leaves_group:
                ways.append(lambda: [os.kill(pid, number) for pid in members_of(run.pid)[::-1]])
            for sent, send in enumerate(ways, 1):
                send()
                self.eventually(lambda: self.caught(run) >= sent)
                time.sleep(0.15)
                self.assertEqual(self.caught(run), sent)
            self.finish(run)

    def test_control_c_and_a_hang_up(self):
        for number in (signal.SIGINT, signal.SIGHUP):
            terminal, line = pty.openpty()
            name = os.ttyname(line)
            run, _ = self.start("until_input_ends", preexec_fn=lambda: (signal.signal(number, signal.SIG_DFL),
                                                                        os.open(name, os.O_RDWR)))
            self.await_samples()
            with open(terminal, "wb", buffering=0) as keyboard:
                if number == signal.SIGINT:
                    keyboard.write(b"\x03")
                    run.wait(60)
            self.assertEqual(run.wait(60), 128 + number)
            os.close(line)
            self.assertEqual(self.report()["runs"][0]["exit_status"], 128 + number)
            self.assertGreater(self.rows()["until_input_ends"]["samples"], 20)

    def test_a_stop_is_shown_as_one(self):
        for with_recorder in (False, True):
            run, program = self.start("until_input_ends", flags=HIGH_RATE)
            self.await_samples()
            target = -run.pid if with_recorder else program
            began = time.monotonic()
            os.kill(target, signal.SIGSTOP)
            time.sleep(0.8)
            os.kill(target, signal.SIGCONT)
            stopped = time.monotonic() - began
            time.sleep(0.1)
            self.finish(run)
            self.assert_times({"[stopped]": stopped, "[not sampled]": 0})
            self.assertIn("The program was stopped for", " ".join(self.report()["warnings"]))

    def test_a_recording_is_read_as_it_grows_and_after_the_whole_job_is_killed(self):
        run, _ = self.start("until_input_ends")
        self.await_samples()
        seen = self.report()["samples"]
        os.killpg(run.pid, signal.SIGKILL)
        self.finish(run, -signal.SIGKILL)
        self.assertGreaterEqual(self.report()["samples"], seen)
        self.assertIn("unfinished", self.report()["warnings"][0])

    def test_a_full_disk(self):
        self.assertEqual(self.record("habits", "fill_disk", flags=["-q"])["survived"], 1)
        self.assertIn("could not write all of out.fwp", self.summary)
        self.assertGreater(self.rows()["fill_disk"]["samples"], 5)
        self.assertRegex(self.report()["warnings"][0], "cut short|unfinished")

    def test_a_disk_that_is_full_for_a_while(self):
        self.record("habits", "fill_disk", "and empty it", flags=HIGH_RATE)
        self.assertNotRegex(self.summary, "could not write|cut short|unfinished")
        self.assert_times({"only_work": 0.3}, "--time", "cpu")

    def test_files_obey_the_umask_and_nothing_is_left_behind(self):
        scratch = self.folder / "tmp"
        scratch.mkdir()
        for ending in ("input", "kill"):
            run, program = self.start("until_input_ends", umask=0o077,
                                      env=os.environ | {"TMPDIR": str(scratch), "HOME": str(scratch)})
            self.await_samples()
            shared = [line for line in Path(f"/proc/{program}/maps").read_text().splitlines() if line.split()[1][3] == "s"]
            self.assertEqual({line.split(maxsplit=5)[5] for line in shared}, {"/memfd:flopwatch (deleted)"})
            self.assertEqual(len({line.split()[4] for line in shared}), 1)  # one file, mapped in parts
            if ending == "kill":
                run.kill()
            self.finish(run, -signal.SIGKILL if ending == "kill" else 0)
            self.eventually(lambda: not members_of(run.pid))
        self.assertEqual(list(scratch.iterdir()), [])
        scratch.rmdir()
        self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in self.folder.rglob("*")}, {0o700, 0o600})
