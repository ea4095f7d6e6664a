"""Under a batch system's limits, flopwatch does without what does not fit, and says exactly what that was.
proof/test_every_limit.py shows that the program does not change."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness import FLOPWATCH, PROGRAMS, Case, parallel, under_limit

RESOURCES = PROGRAMS / "resources"


@parallel
class Limits(Case):
    needs = ["unsanitized"]  # ASan cannot start under a limit on address space

    def warnings(self):
        return " ".join(self.report()["warnings"])

    def test_every_child_is_recorded_or_counted(self):
        for limit, children in (("-v 500000", 30), ("-n 100", 70)):
            for execs in ([], ["exec"]):
                truths = self.record("resources", "children", children, *execs, before=under_limit(limit))
                self.assertEqual(truths["succeeded"], children)
                lost = children + 1 - self.report()["processes"]
                self.assertRegex(self.warnings(), rf"missing from the profile: {lost}\b.*raise `ulimit {limit[:2]}`")
                self.assertNotRegex(self.warnings(), "no room to read|unfinished|setuid|too slow")

    def test_a_process_needs_only_one_descriptor(self):
        self.record("resources", "children", 60, "exec", before=under_limit("-n 256"))
        self.assertEqual(self.report()["processes"], 61)
        self.assertNotIn("missing", self.warnings())
        self.assertIn("cat", {Path(row["module"] or "").name for row in self.report()["flat"]})

    def test_a_child_with_no_descriptor_to_spare_is_counted(self):
        for left in (0, 1, 3):
            self.flopwatch("run", "-o", "out.fwp", "--", *under_limit("-n 50"), RESOURCES, "descriptors", left)
            self.assertIn("missing from the profile: 1. There were too few descriptors", self.warnings())

    def test_the_limit_that_is_to_blame_is_named(self):
        for limit, other in (("-v 60000", "-f"), ("-f 1000", "-v")):
            for status in (0, 5):
                done = self.call(*under_limit(limit), FLOPWATCH, "run", RESOURCES, "compute", status, status=status)
                self.assertRegex(done.stderr, rf"(?s)nothing was recorded.*`ulimit\s{limit[:2]}`")
                self.assertNotIn(other, done.stderr)
            self.flopwatch("run", "-o", "out.fwp", "--", *under_limit(limit), RESOURCES, "compute", 0)
            self.assertRegex(self.warnings(), f"in part: 1. .*`ulimit {limit[:2]}`")
            self.assertNotRegex(self.warnings(), f"ulimit {other}|LD_PRELOAD")

    def test_a_program_whose_dwarf_does_not_fit_has_names_and_no_lines(self):
        program = shutil.copy(PROGRAMS / "timing", self.folder)
        os.truncate(program, 300 << 20)  # as if by DWARF
        for limit in ("-v 250000", "-d 200000"):
            self.record(program, "halves", before=under_limit(limit))
            self.assert_complete()
            self.assertIn("compute", self.rows())
            self.assertRegex(self.warnings(), rf"debug information of {re.escape(program)}.* Raise `ulimit {limit[:2]}`")
            self.assertNotIn("Compile with -g", self.flopwatch("report", "out.fwp", "--view", "lines").stdout)
        self.record(program, "halves", before=under_limit("-v 550000"))  # room to map it once
        self.assertIn("timing.c", self.flopwatch("report", "out.fwp", "--view", "lines").stdout)
        self.assertNotIn("no room", self.warnings())

    def test_a_line_table_that_outgrows_the_memory_as_it_is_read(self):
        """Two bytes of the file become a hundred in libdw, which exits if it cannot have them."""
        (self.folder / "rows.c").write_text(r"""
            int main(void) {
                for (int i = 0; i < 3000; i++) __asm__ volatile(".rept 750000; .loc 1 2; nop; .loc 1 3; nop; .endr");
            }""")
        self.call("gcc", "-g", "-gno-variable-location-views", "rows.c", "-o", "rows")
        self.record(self.folder / "rows", before=under_limit("-v 150000"))
        self.assertRegex(self.warnings(), r"debug information of \S*/rows")
        self.assertIn("main", self.rows())

    def test_a_file_that_cannot_be_read_at_all_is_named(self):
        self.record("resources", "compute", 0, before=under_limit("-n 14"))
        self.assertRegex(self.warnings(), "no room to read /.* have no names.* Raise `ulimit -n`")

    def test_limits_that_leave_no_way_to_start(self):
        for limit in ("-n 8", "-f 0"):
            done = self.call(*under_limit(limit), FLOPWATCH, "run", "echo", "ran", status=125)
            self.assertIn(f"`ulimit {limit[:2]}`", done.stderr)
            self.assertEqual((done.stdout, os.listdir(self.folder)), ("", []))

    def test_a_recorder_that_runs_out_of_memory_waits_for_the_program(self):
        done = self.flopwatch("run", "-o", "out.fwp", RESOURCES, "starve_recorder", 30000, status=7)
        self.assertEqual(done.stdout, "library 1\n")
        self.assertIn("ran out of memory", done.stderr)
        self.assertIn("unfinished", self.warnings())

    def test_a_recorder_that_crashes_still_passes_on_signals_and_the_status(self):
        script = "trap 'exit 9' TERM; echo started; while sleep 0.05; do :; done"
        with subprocess.Popen([FLOPWATCH, "run", "-o", "out.fwp", "sh", "-c", script], cwd=self.folder, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            run.stdout.readline()
            run.send_signal(signal.SIGSEGV)
            said = run.stderr.readline()
            run.terminate()
            self.assertEqual(run.wait(60), 9)
        self.assertIn("the recorder failed", said)

    def test_a_summary_that_does_not_fit_leaves_the_status(self):
        self.assertIn("memory", self.flopwatch("run", RESOURCES, "starve_recorder", 1, status=7).stderr)
