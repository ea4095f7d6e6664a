"""`flopwatch diff`. Its statistics are in unit/test_contrast.c; real runs' noise is in bench/diff.py."""

import json

from harness import Case, parallel
from invented import invent

JITTER_MS = (0, 7, -5, 3, -6)


def named(rows, name, measure="self"):
    return next(row for row in rows if row["name"] == name and row["measure"] == measure)


@parallel
class Diff(Case):
    def run_of(self, name, solve_ms=2000, **options):
        invent(self.folder / name, {("main", "solve"): solve_ms, ("main", "read"): 2000}, **options)
        return name

    def by_turns(self, solve_ms, gap_s=1, **options):
        before = [self.run_of(f"old{i}.fwp", 2000 + ms, start_s=10 + 2 * i) for i, ms in enumerate(JITTER_MS)]
        after = [self.run_of(f"new{i}.fwp", solve_ms - ms, start_s=10 + 2 * i + gap_s, **options) for i, ms in enumerate(JITTER_MS)]
        return [*before, "--vs", *after]

    def diff(self, *words, **options):
        return json.loads(self.flopwatch("diff", "--json", *words, **options).stdout)

    def test_runs_by_turns_show_a_small_change_and_where_it_is(self):
        result = self.diff(*self.by_turns(2200))
        self.assertEqual((result["basis"], result["drift"], result["whole"]["verdict"]), ("measured", 0, "slower"))
        solve = named(result["functions"], "solve")
        self.assertEqual(solve["before_runs_s"], [2 + ms / 1000 for ms in JITTER_MS])
        self.assertAlmostEqual(solve["change_s"], 0.2004)
        self.assertTrue(0 < solve["change_low_s"] < 0.2 < solve["change_high_s"], solve)
        self.assertEqual({(row["name"], row["measure"]) for row in result["functions"] if row["verdict"]},
                         {("solve", "self"), ("main", "total")})

    def test_runs_that_cannot_measure_the_drift_assume_one(self):
        for options, basis in (({"gap_s": 100}, "not_by_turns"), ({"host": "other"}, "other_hosts")):
            self.setUp()
            words = self.by_turns(2200, **options)
            result = self.diff(*words)
            self.assertEqual((result["basis"], result["drift"], result["whole"]["verdict"]), (basis, 0.5, None))
            self.assertEqual(self.diff(*words, "--drift", "1")["whole"]["verdict"], "slower")

    def test_the_gate(self):
        words = self.by_turns(2400)
        for limit, status, verdict in (("5", 3, "fail"), ("10", 0, "undecided"), ("15", 0, "pass")):
            self.assertEqual(self.diff(*words, "--fail-above", limit, status=status)["gate"]["verdict"], verdict)
        self.assertIn("Gate failed", self.flopwatch("diff", *words, "--fail-above", "5", status=3).stdout)
        self.flopwatch("diff", *reversed(words), "--fail-above", "0")
        self.flopwatch("diff", *words, "--fail-above", "15", "--function", "solve", status=3)
        self.flopwatch("diff", *words, "--fail-above", "0", "--function", "read")

    def test_the_gate_refuses_a_run_that_stopped_early(self):
        self.run_of("old.fwp")
        for name, status, saying in (("killed.fwp", None, "unfinished"), ("failed.fwp", 1, "exit status")):
            self.run_of(name, 10, status=status)
            self.assertIn(saying, self.flopwatch("diff", "old.fwp", name, "--fail-above", "5", status=1).stderr)
            self.assertIn(saying, " ".join(self.diff("old.fwp", name)["warnings"]))

    def test_more_work_is_told_from_a_lower_rate(self):
        self.run_of("old.fwp", products=(1000, 500))
        for name, calls, verdict, rate in (("more.fwp", 3000, None, 4e9), ("slower.fwp", 1000, "slower", 4e9 / 3)):
            product, = self.diff("old.fwp", self.run_of(name, products=(calls, 1500)))["ops"]
            self.assertEqual((product["name"], product["verdict"], product["after_calls"]), ("dgemm 100×100×100 NN", "slower", calls))
            self.assertEqual((product["rate"]["unit"], product["rate"]["verdict"]), ("flops", verdict))
            self.assertAlmostEqual(product["rate"]["after_per_s"] / rate, 1)

    def test_functions_that_come_and_go_keep_their_names_as_text(self):
        invent(self.folder / "old.fwp", {("main", "plain"): 1000})
        invent(self.folder / "new.fwp", {("main", "\033[2J"): 1000})
        text = self.flopwatch("diff", "old.fwp", "new.fwp", env={"COLUMNS": "80"}).stdout
        self.assertRegex(text, r"plain .* gone .* faster")
        self.assertRegex(text, r"\\x1b\[2J .* new .* slower")
        self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_the_profilers_own_rows_are_not_compared(self):
        for name, ms in ("old.fwp", 100), ("new.fwp", 900):
            invent(self.folder / name, {("main",): 1000, ("[not sampled]",): ms, ("[flopwatch: hooking libraries]",): ms})
        self.assertEqual([row["name"] for row in self.diff("old.fwp", "new.fwp")["functions"]], ["main"])

    def test_the_files_of_ranks_are_one_run(self):
        for side, seconds in (("old", 1), ("new", 3)):
            for rank in (0, 1):
                (self.folder / f"{side}.{rank}.json").write_text(json.dumps({"rank": rank, "regions": [["loop", "push", 0, seconds]]}))
        result = self.diff("old.0.json", "old.1.json", "--vs", "new.0.json", "new.1.json")
        self.assertEqual([run["ranks"] for run in result["before"] + result["after"]], [2, 2])
        push, = result["regions"]
        self.assertEqual((push["name"], push["before_s"], push["after_s"], push["verdict"]), ("loop:push", 2, 6, "slower"))

    def test_real_runs_have_the_reports_figures(self):
        self.record("steps", 10)
        (self.folder / "out.fwp").rename(self.folder / "old.fwp")
        self.record("steps", 10, 1000)
        result = self.diff("old.fwp", "out.fwp", "--min-share", "0")
        stencil = named(result["regions"], "solver:stencil", "total")
        self.assertEqual(stencil["after_flops"], 10 * stencil["before_flops"])
        self.assertAlmostEqual(stencil["after_s"], next(row["seconds"] for row in self.report("regions")["regions"] if row["name"] == "stencil"))
        self.assertAlmostEqual(named(result["functions"], "stencil")["after_s"], self.rows()["stencil"]["self_s"])
        self.assertAlmostEqual(result["ops"][0]["after_s"], self.report("ops")["ops"][0]["seconds"])
        self.assertAlmostEqual(result["whole"]["after_s"], self.report()["elapsed_s"])

    def test_mistakes_are_explained(self):
        a, b = self.run_of("a.fwp"), self.run_of("b.fwp")
        for words, status, saying in (([], 2, "name two recordings"), ([a, b, a], 2, "--vs"), ([a, "--vs"], 2, "--vs"),
                                      ([a, f"./{a}", "--vs", b], 2, "named twice"), ([a, "absent.fwp"], 1, "does not exist"),
                                      ([a, b, "--fail-above", "much"], 2, "give a number"), ([a, b, "--lines"], 2, "by name"),
                                      ([a, b, "--fail-above", "5", "-e", "1"], 2, "could never fail"),
                                      ([a, b, "--function", "absent"], 1, "no run has any time")):
            done = self.flopwatch("diff", *words, status=status)
            self.assertIn(saying, done.stderr)
            self.assertEqual(done.stdout, "")
