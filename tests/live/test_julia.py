"""Julia programs. JULIA names the interpreter, if it is not on PATH."""

import math
import os
import subprocess
from pathlib import Path

from harness import BUILD, HIGH_RATE, Case, parallel
from needs import JULIA

SCRIPTS = Path(__file__).resolve().parent.parent / "programs/julia"


def line_of(script, mark):
    return next(number for number, text in enumerate((SCRIPTS / script).read_text().splitlines(), 1)
                if text.endswith(f"# {mark}"))


class Julia(Case):
    needs = ["julia"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # The cases share a depot, so that the module is compiled once. A trailing colon keeps Julia's own places.
        cls.env = {"JULIA_DEPOT_PATH": f"{BUILD}/tests/julia-depot:", "JULIA_LOAD_PATH": f"{BUILD}/share/flopwatch/julia:",
                   "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([JULIA, "-e", "using Flopwatch"], env=os.environ | cls.env, check=True, capture_output=True)

    def run_script(self, script, *arguments, threads=1, flags=(), env=None):
        return self.record(JULIA, f"--threads={threads}", SCRIPTS / script, *arguments, flags=flags,
                           env=self.env | (env or {}))

    def lines(self, script):
        """A line that defines a closure may have a second, smaller row for it."""
        rows = self.report("lines", "--file", script)["lines"]
        return {row["line"]: row for row in sorted(rows, key=lambda row: row["total_s"])}

    def part(self, row, function):
        return sum(part["seconds"] for part in row["parts"] if part["function"] == function)

    def assert_mostly_complete(self):
        report = self.report()
        causes = report["stacks"]["incomplete_by_cause"]
        self.assertLessEqual(causes.pop("moved"), 3 + 0.03 * report["samples"])
        self.assertLessEqual(sum(causes.values()), 0.005 * report["samples"], causes)

    def test_a_product_has_its_callers_and_leaves_no_files(self):
        truths = self.run_script("half.jl", 700, 30, flags=HIGH_RATE,
                                 env={"OPENBLAS_CORETYPE": "Haswell", "HOME": str(self.folder)})
        self.assert_times(truths, "--thread", "0")
        self.assert_mostly_complete()
        self.assert_callers("multiply", ["top-level scope", "main"])
        in_kernel = [frames for frames, _ in self.stacks() if frames[-1].startswith("dgemm_kernel")]
        self.assertTrue(in_kernel)
        for frames in in_kernel:
            self.assertLessEqual({"multiply", "mul!", "gemm!"}, set(frames))
        self.assertIn("mul!(c, a, b)", self.lines("half.jl")[line_of("half.jl", "product")]["text"])
        self.assertTrue(any("ccall" in row["text"] for row in self.lines("blas.jl").values()))
        self.assertIn("call", self.flopwatch("annotate", "out.fwp", "multiply").stdout)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["out.fwp"])

        folded, shown = self.stacks(), self.stacks("--show-runtime")
        self.assertAlmostEqual(sum(time for _, time in folded), sum(time for _, time in shown), places=2)
        for stacks, is_shown in (folded, False), (shown, True):
            names = {name for frames, _ in stacks for name in frames}
            self.assertEqual(any(name.startswith("jfptr_") for name in names), is_shown)
            self.assertEqual("jl_toplevel_eval_flex" in names, is_shown)
            self.assertEqual("[compilation]" in names, not is_shown)

    def test_lines_have_their_known_costs(self):
        self.run_script("lines.jl", "concrete", 800, flags=HIGH_RATE)
        lines = self.lines("lines.jl")
        cheap, dear = lines[line_of("lines.jl", "costs 8")], lines[line_of("lines.jl", "costs 24")]
        samples = cheap["samples"] + dear["samples"]
        # A sample falls just after the slow instruction, which moves up to one root in 32.
        self.assert_share(dear["total_s"] / (cheap["total_s"] + dear["total_s"]), 0.75,
                          5 * math.sqrt(0.75 * 0.25 / samples) + 1 / 32)
        self.assertEqual(dear["function"], "step")
        self.assertEqual([frames for frames, _ in self.stacks() if "step" in frames and "[dynamic dispatch]" in frames], [])

    def test_an_abstract_field_shows_as_dispatch_on_its_line(self):
        self.run_script("lines.jl", "abstract", 400, flags=("--rate", "1000"))
        lines = self.lines("lines.jl")
        self.assertEqual([line for line, row in lines.items() if self.part(row, "[dynamic dispatch]") and
                          row["function"] == "step"], [line_of("lines.jl", "dispatches")])
        self.assertIn("dynamic dispatch", self.flopwatch("report", "out.fwp", "--view", "lines").stdout)

    def test_tasks_threads_and_waits(self):
        # With a pool of its own, the main thread cannot run the task that it waits for.
        self.run_script("habits.jl", "tasks", threads="2,1")
        self.assert_mostly_complete()
        stacks = self.stacks()
        for function in "doze", "join_with":
            self.assertTrue([frames for frames, _ in stacks
                             if function in frames and frames[-1] == "[waiting in the scheduler]"], function)
        self.assert_callers("in_task", [next(frames[0] for frames, _ in stacks if "in_task" in frames)])
        self.assertIn("with_keyword", [frames[frames.index("spin") - 1] for frames, _ in stacks if "spin" in frames])
        threaded = self.lines("habits.jl")[line_of("habits.jl", "threaded")]
        self.assertRegex(threaded["function"], "in_loop|threadsfor_fun")
        self.assertGreater(self.part(threaded, "spin"), 0)

    def test_collection_and_compilation_are_on_their_lines(self):
        self.run_script("habits.jl", "litter")
        lines = self.lines("habits.jl")
        collects = lines[line_of("habits.jl", "collects")]
        self.assertGreater(self.part(collects, "[garbage collection]"), 0.8 * collects["total_s"])
        compiles = lines[line_of("habits.jl", "compiles")]
        self.assertGreater(self.part(compiles, "[compilation]"), 0.5 * compiles["total_s"])

    @parallel
    def test_a_macro_at_top_level_keeps_the_scripts_lines(self):
        # A script this long has the lines that Base's macros have.
        (self.folder / "macros.jl").write_text((SCRIPTS / "macros.jl").read_text() + "a = 1\n" * 1000)
        self.run_script(self.folder / "macros.jl")
        callers = {frame for frames, _ in self.stacks("--lines") for frame, inner in zip(frames, frames[1:])
                   if frame.startswith("top-level") and inner.startswith("spin")}
        self.assertEqual(callers, {f"top-level scope macros.jl:{line_of('macros.jl', mark)}"
                                   for mark in ("alone", "with no frame of its own", "in a block", "in a loop")})
        self.assertEqual([row["line"] for row in self.report("ops", "--by", "line")["ops"] if row["name"] == "dgemm"],
                         [line_of("macros.jl", "product")])

    @parallel
    def test_operations_count_once_on_the_users_lines(self):
        self.run_script("habits.jl", "algebra")
        found = {(row["name"], row["line"]): row["calls"]
                 for row in self.report("ops", "--by", "line")["ops"]
                 if row["file"] == str(SCRIPTS / "habits.jl")}
        self.assertEqual(found, {("dgemm", line_of("habits.jl", "first product")): 100,
                                 ("dgemm", line_of("habits.jl", "second product")): 100,
                                 ("dgetrf", line_of("habits.jl", "solves")): 100,
                                 ("dgetrs", line_of("habits.jl", "solves")): 100,
                                 ("dgemm", line_of("habits.jl", "at top level")): 1})

    @parallel
    def test_calls_through_another_library_find_the_line_too(self):
        self.run_script("habits.jl", "sparse_solve")
        lines = {row["line"] for row in self.report("ops", "--by", "line")["ops"] if row["name"] == "dgemm"}
        self.assertEqual(lines, {line_of("habits.jl", "through C")})

    @parallel
    def test_regions_and_warm_up(self):
        self.assertEqual(self.run_script("habits.jl", "regions"), {"value": 42})
        self.assertIn("The warm-up", self.summary)
        for flags, steps in ((), 5), (("-s", "0"), 8):
            regions = {row["name"]: (row["calls"], row["flops"], row["bytes"])
                       for row in self.report("regions", *flags)["regions"]}
            self.assertEqual(regions, {"step": (steps, 5000, 10000), "fails": (1, 0, 0), "value": (1, 0, 0)})
            self.assertEqual([row["calls"] for row in self.report("ops", *flags)["ops"] if row["name"] == "dgemm"],
                             [steps])
        alone = self.call(JULIA, SCRIPTS / "habits.jl", "regions", env=self.env)
        self.assertEqual((alone.stdout, alone.stderr), ("value 42\n", ""))

    @parallel
    def test_julias_signals_still_work(self):
        self.assertEqual(self.run_script("habits.jl", "signals", threads=2, flags=("--rate", "1000")),
                         {"overflow": 1, "division": 1, "interrupt": 1, "safepoints": 500_000})

    def test_julias_profiler_still_works(self):
        self.assertIn("own_share", self.run_script("half.jl", 400, 10, "own"))

    @parallel
    def test_a_package_image_has_names_and_lines(self):
        source = self.folder / "Heat/src/Heat.jl"
        source.parent.mkdir(parents=True)
        source.write_text("module Heat\n"
                          "@noinline function relax!(n::Int)\n"
                          "    x = 1.0\n"
                          "    for _ in 1:n; x = sqrt(x + 2); end\n"
                          "    x\n"
                          "end\n"
                          "precompile(relax!, (Int,))\n"
                          "end\n")
        env = self.env | {"JULIA_LOAD_PATH": f"{self.folder}:"}
        self.call(JULIA, "-e", "using Heat", env=env)
        self.record(JULIA, "-e", "using Heat; Heat.relax!(50_000_000)", env=env)
        row = self.lines("Heat.jl")[4]
        self.assertEqual((row["function"], row["text"].strip()), ("relax!", "for _ in 1:n; x = sqrt(x + 2); end"))
        self.assertTrue(row["module"].endswith(".so"), row["module"])
        self.assertIn("relax!", self.summary)
