"""Threads, processes and libraries come and go, and programs end badly."""

import signal
import subprocess

from harness import FLOPWATCH, HIGH_RATE, PROGRAMS, Case


class Lives(Case):
    def test_threads_that_block_every_signal(self):
        truths = self.record("lives", "threads", flags=HIGH_RATE)
        self.assert_complete()
        self.assertEqual(self.report()["threads"], 3)
        self.assert_times(truths, "--thread", "worker")
        self.assert_times({"posix_worker": 0.3, "c11_worker": 0.3}, "--time", "cpu")
        self.assertEqual(self.rows("--thread", "0", "--hide-libraries")["threads"]["activities"][0]["syscall"], "futex")
        self.assertFalse([row for row in self.rows().values() if "flopwatch" in (row["module"] or "").split("/")[-1]])

    def test_a_thread_made_behind_our_back(self):
        for flags in ([], ["--no-perf"]):
            self.record("lives", "unseen_thread", flags=flags)
            self.assertGreater(self.rows()["posix_worker"]["samples"], 10)

    def test_brief_threads_keep_their_time(self):
        truths = self.record("lives", "brief_threads")
        report = self.report("flat", "--time", "cpu")
        self.assertEqual(report["threads"], 4501)
        self.assertGreaterEqual(report["total_s"], 4.5)
        self.assert_times(truths | {"[not sampled]": 0}, "--time", "cpu")

    def test_cancellation_works_and_sampling_outlives_it(self):
        self.assert_times(self.record("lives", "cancel", flags=HIGH_RATE), "--thread", "0")

    def test_fork_exec_and_spawn(self):
        self.record("lives", "children", flags=HIGH_RATE)
        self.assertEqual(self.report()["processes"], 3)
        self.assert_times({"in_fork": 0.3, "in_exec": 0.6}, "--time", "cpu")

    def test_a_child_has_none_of_its_parents_lines(self):
        self.record("lives", "pool", flags=HIGH_RATE)
        callers = lambda name: {tuple(frames[:frames.index(name)]) for frames, _ in self.stacks() if name in frames}
        self.assertEqual(callers("serve"), {("[forked process]", "make_pool"), ("[forked process]", "pool", "make_pool")})
        self.assertEqual(callers("after_return"), {("[forked process]", "pool")})
        self.assert_complete()

    def test_libraries_that_share_an_address_in_turn(self):
        self.record("lives", "plugins", *(PROGRAMS / f"libplugin_{which}.so" for which in ("first", "second")), flags=HIGH_RATE)
        self.assert_complete()
        self.assert_times({"first_work": 0.2, "second_work": 0.2}, "--time", "cpu")

    def test_a_killed_program_leaves_its_profile(self):
        for number in (signal.SIGKILL, signal.SIGSEGV):
            self.assert_times(self.record("lives", "die", int(number), status=128 + number, flags=HIGH_RATE))
            self.assertIn(f"ended by signal {int(number)}", self.summary)

    def test_a_killed_recorder_leaves_the_program_and_a_profile(self):
        truths = self.record("lives", "kill_recorder", status=-signal.SIGKILL)
        self.assertEqual(truths, {"survived": 1})
        report = self.report()
        self.assertGreater(report["samples"], 20)
        self.assertIn("unfinished", report["warnings"][0])

    def test_a_signal_for_flopwatch_reaches_the_program(self):
        with subprocess.Popen([FLOPWATCH, "run", "-o", "out.fwp", "sh", "-c", "echo ready; exec sleep 60"],
                              cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            run.stdout.readline()
            run.terminate()
            self.assertEqual(run.wait(30), 128 + signal.SIGTERM)
        self.assertEqual(self.report()["runs"][0]["exit_status"], 128 + signal.SIGTERM)

    def test_a_child_that_cannot_be_sampled_is_reported(self):
        done = self.flopwatch("run", "--", "sh", "-c", f"'{PROGRAMS}/timing_static' halves; true")
        self.assertIn("CPU time is not in the profile", done.stderr)
