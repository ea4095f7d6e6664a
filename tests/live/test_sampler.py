"""Time goes to the right function, and the program never notices."""

import os
import shutil

from harness import BUILD, HIGH_RATE, PROGRAMS, Case
from needs import require

# LeakSanitizer needs ptrace.
CONFINED = {"before": [PROGRAMS / "confined"], "env": {"ASAN_OPTIONS": "detect_leaks=0"}}


class Sampler(Case):
    def check_waits(self, program, flags=(), **options):
        truths = self.record(program, "waits", flags=[*HIGH_RATE, *flags], **options)
        self.assertEqual(truths.pop("cut_short"), 0)
        self.assert_times(truths)
        self.assert_complete(allowed_share=0.05)
        rows = self.rows("--hide-libraries", "--no-inlined")
        for function, syscall in (("in_poll", "poll"), ("in_epoll", "epoll_wait"),
                                  ("in_nanosleep", "clock_nanosleep"), ("in_sigtimedwait", "rt_sigtimedwait")):
            self.assertEqual(rows[function]["activities"][0]["syscall"], syscall)
        self.assertIn("blocked in epoll_wait", self.summary)

    def test_waits_run_their_length_and_name_their_call(self):
        self.check_waits("timing")

    def test_waits_in_frames_that_need_a_frame_pointer(self):
        self.check_waits("timing_unoptimised")

    def test_waits_where_perf_and_ptrace_are_denied(self):
        self.check_waits("timing", flags=["--no-ptrace"], **CONFINED)

    def test_timers_alone_are_named_and_doubted(self):
        self.assert_times(self.record("timing", "halves", 2.5, flags=HIGH_RATE, **CONFINED))
        self.assertEqual(self.report()["sampling"]["source"], "timers")
        for phrase in ("by CPU timers at", "perf events are denied", "in step"):
            self.assertIn(phrase, self.summary)

    def test_a_kernel_without_schedstat_is_named(self):
        self.record("timing", "halves", env={"LD_PRELOAD": str(PROGRAMS / "libno_schedstat.so"),
                                             "ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertRegex(" ".join(self.report()["warnings"]), "waits are shown as not sampled.* tick, because .* no schedstat")

    def test_a_pid_namespace_is_named(self):
        require("pid_namespace")
        self.flopwatch("run", "-o", "out.fwp", "--", "unshare", "--pid", "--fork", PROGRAMS / "timing", "halves")
        self.assertRegex(" ".join(self.report()["warnings"]), "waits are shown as not sampled.* tick, because .* pid namespace")

    def test_a_loop_paced_by_the_clock(self):
        require("perf")
        truths = self.record("timing", "paced", flags=["--rate", 500])  # a period of two frames
        self.assertEqual(self.report()["sampling"]["source"], "perf")
        self.assertNotIn("in step", self.summary)
        self.assert_times(truths)

    def test_time_in_system_calls_and_page_faults(self):
        require("kernel_samples")
        for flags in ([], ["--no-perf"]):
            truths = self.record("timing", "kernel", flags=[*HIGH_RATE, *flags])
            self.assertEqual(truths.pop("cut_short"), 0)
            self.assert_times(truths)
            rows = self.rows()
            self.assertGreater(rows["read_zeros"]["kernel_s"], rows["read_zeros"]["user_s"])
            self.assertGreater(rows["touch_pages"]["kernel_s"], 0.2 * rows["touch_pages"]["total_s"])
            self.assertLess(rows["compute"]["kernel_s"], rows["compute"]["user_s"])

    def test_time_in_the_kernel_after_a_long_stay_outside_it(self):
        require("kernel_samples")
        # Only the tick samples the kernel, so a far higher rate would make the margin too narrow.
        self.assert_times(self.record("timing", "late_kernel", flags=["--rate", 400]) | {"[not sampled]": 0})

    def test_cpu_time_leaves_out_waits(self):
        self.record("timing", "halves", flags=HIGH_RATE)
        self.assert_times({"compute": 0.6, "rest": 0}, "--time", "cpu")

    def test_the_rate_is_obeyed_and_reported(self):
        self.record("timing", "paced", flags=["--rate", "50"])
        report = self.report()
        self.assertAlmostEqual(report["sampling"]["running_hz"], 50, delta=5 * 50 / report["samples"] ** 0.5)

    def test_results_and_state_are_bit_identical_at_the_top_rate(self):
        alone = self.call(PROGRAMS / "lives", "state").stdout
        for flags in (["--rate", "5000"], ["--no-ptrace"]):
            done = self.flopwatch("run", "-o", "out.fwp", *flags, "--", PROGRAMS / "lives", "state")
            self.assertEqual(done.stdout, alone)
            self.assert_complete(least_samples=20)

    def test_a_program_built_with_address_sanitizer(self):
        self.assert_times(self.record("timing_sanitized", "halves", flags=HIGH_RATE))

    def test_an_ordinary_user_with_a_moved_install(self):
        prefix = self.folder / "an install: moved"
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "original")
        (self.folder / "original").rename(prefix)
        shutil.copy(PROGRAMS / "timing", self.folder)
        self.folder.chmod(0o777)
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        done = self.call(prefix / "bin/flopwatch", "run", "-o", "out.fwp", *HIGH_RATE, "--", "./timing", "halves", **nobody)
        self.assert_times({name: float(value) for name, value in map(str.split, done.stdout.splitlines())})
        self.assert_complete()
