"""Programs that a sampler could upset print the same, and end the same, as without flopwatch."""

import os
import re
import resource
import signal

from harness import FLOPWATCH, HIGH_RATE, PROGRAMS, SOURCES, Case, parallel
from needs import PYTHON, require

MODES = ("bursts", "off", "exact")
RUNTIME = SOURCES.parent.parent / "src/inprocess"
SYS_GETTID, SYS_REBOOT, SYS_SOCKET = 186, 169, 41


class Unharmed(Case):
    def assert_same(self, program, *words, modes=MODES, before=(), **options):
        """Returns the output. The last mode's recording and summary are kept."""
        plain = self.call(*before, PROGRAMS / program, *words, **options).stdout
        self.assertTrue(plain)
        for mode in modes:
            with self.subTest(words=words, mode=mode):
                done = self.call(*before, FLOPWATCH, "run", "-o", "out.fwp", "--loops", mode, "--", PROGRAMS / program,
                                 *words, **options)
                self.assertEqual(done.stdout, plain)
                self.summary = " ".join(done.stderr.split())
        return plain


@parallel
class Signals(Unharmed):
    def test_cleanup_handlers_have_their_own_mask(self):
        self.assertEqual(self.assert_same("unharmed_signals", "cancelled"), f"mask {1 << signal.SIGUSR2 - 1}\n" * 4)

    def test_a_large_handler_runs_on_the_threads_stack(self):
        self.assert_same("unharmed_signals", "large_handler", 400000, 0, modes=MODES[::-1])
        self.assert_callers("on_signal", ["[signal handler]"])

    def test_a_handler_runs_on_its_own_stack_however_small(self):
        for size in (15000, 65536):
            self.assertIn("1110", self.assert_same("unharmed_signals", "large_handler", 100, size))

    def test_a_thread_pointer_of_its_own(self):
        self.assert_same("unharmed_signals", "own_thread_pointer")
        self.assertIn("threads that the C library does not run", self.summary)

    def test_exec_with_every_signal_blocked(self):
        for function in ("execve", "execvp", "execl", "execle", "syscall"):
            self.assert_same("unharmed_signals", "exec_blocked", function, modes=["bursts"])

    def test_valgrind_finds_no_error_of_ours(self):
        done = self.flopwatch("run", "--", "valgrind", "-q", "--error-exitcode=9", PROGRAMS / "habits", "only_work")
        self.assertIn("runs under Valgrind", " ".join(done.stderr.split()))


class Timers(Unharmed):
    def test_the_program_keeps_most_of_ulimit_i(self):
        """The limit is for all of the user's processes together."""
        with open("/proc/self/status") as status:
            limit = 40 + int(re.search(r"SigQ:\s(\d+)", status.read())[1])
        before = ["bash", "-c", f'ulimit -i {limit} && exec "$@"', "-"]
        self.assertEqual(self.assert_same("unharmed_signals", "own_timers", 64, 24, before=before), "timers 24\n")
        self.assertIn("raise `ulimit -i`", self.summary)

    def test_sampling_outlives_a_handler_that_timer_create_installs(self):
        preload = ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {PROGRAMS}/libnewer_libc.so" exec "$@"', "-"]
        done = self.flopwatch("run", "-o", "out.fwp", *HIGH_RATE, "--", *preload, PROGRAMS / "unharmed_signals",
                              "after_timer_thread")
        self.assertGreater(self.rows()["work"]["total_s"], 0.5 * float(done.stdout.split()[1]))


@parallel
class Memory(Unharmed):
    def test_mlockall_under_the_usual_limit(self):
        limit = min(8 << 20, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % (1 << 64))
        unprivileged = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
        output = self.assert_same("unharmed_memory", "locked", before=[*unprivileged, "prlimit", f"--memlock={limit}"])
        if limit == 8 << 20:
            self.assertEqual(output, "locked 0\nmapped 1\nmapped -1\n")

    def test_an_argument_in_a_page_that_has_been_unmapped(self):
        self.assert_same("unharmed_memory", "freed_argument")
        self.assertEqual(sorted(row["calls"] for row in self.report("ops")["ops"]), [50, 50])

    def test_hooks_make_no_code_writable(self):
        require("writing_code")
        self.record("unharmed_memory", "freed_argument", before=[PROGRAMS / "unharmed_memory", "write_xor_execute"])
        self.assertEqual(sum(row["calls"] for row in self.report("ops")["ops"]), 100)

    def test_a_hook_keeps_alpha_while_it_asks_python_for_the_line(self):
        require("scipy")
        code = "import numpy; print((numpy.ones((50, 50)) @ numpy.ones((50, 50))).sum())"
        done = self.flopwatch("run", "-o", "out.fwp", "--", PYTHON, "-c", code, env={"LD_PRELOAD": str(PROGRAMS / "libclobbering.so")})
        self.assertEqual(done.stdout, "125000.0\n")
        self.assertIn("dgemm", [row["name"] for row in self.report("ops")["ops"]])


@parallel
class System(Unharmed):
    def test_io_uring_waits_for_its_completions(self):
        require("io_uring")
        for way in ("liburing", "syscall"):
            self.assertEqual(self.assert_same("unharmed_system", "ring_waits", way, modes=["bursts"]), "early 0\n")
            self.assertIn("uses io_uring", self.summary)

    def test_strict_seccomp_and_a_filter_for_all_threads(self):
        for scenario in ("strict", "filtered"):
            self.assert_same("unharmed_system", scenario)
            self.assertIn("confined itself with seccomp", self.summary)
            self.assertIn("work", self.rows())

    def test_a_filter_that_forbids_what_a_child_would_do(self):
        self.assertEqual(self.assert_same("unharmed_system", "forbid", SYS_SOCKET), "child 0\n")

    def test_a_filter_that_forbids_nothing_of_ours_changes_nothing(self):
        self.assert_same("unharmed_system", "forbid", SYS_REBOOT, modes=["bursts"])
        self.assertNotIn("seccomp", self.summary)
        self.assertIn("work", self.rows())

    def test_a_filter_behind_the_c_librarys_back_is_named_as_the_cause(self):
        self.record("unharmed_system", "forbid", SYS_GETTID, "raw", status=128 + signal.SIGSYS)
        self.assertIn("A seccomp filter probably ended the program", " ".join(self.summary.split()))

    def test_filters_are_judged_by_every_system_call_of_the_runtime(self):
        judged = set(re.findall(r"SYS_\w+", (RUNTIME / "guards/filters.c").read_text()))
        files = [*RUNTIME.rglob("*.[ch]"), *(RUNTIME.parent / "arch").rglob("*.h"), *(RUNTIME.parent / "abi").glob("*.[ch]"),
                 *(RUNTIME.parent / "base").glob("*.h")]
        made = {name for file in files if "api" not in file.relative_to(RUNTIME.parent).parts
                for name in re.findall(r"KERNEL_CALL\(\s*(SYS_\w+)", file.read_text())}
        self.assertEqual(judged, made | {"SYS_rt_sigreturn"})
