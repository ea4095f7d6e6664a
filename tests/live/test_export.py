"""Each export is opened by a real reader, whose figures must be those of `flopwatch report`."""

import re
from collections import Counter

from harness import FIXTURES, Case, parallel
from invented import invent

SOLVER = FIXTURES / "v1/solver.fwp"
FILTERS = ([], ["--time", "cpu"], ["--hide-libraries"], ["-s", "0.1", "-e", "0.4"], ["--no-inlined", "--thread", "0"])

# Each name, and how it is shown.
HOSTILE = {'</script><b>"': '</script><b>"', "(7) not a number": "(7) not a number", "fn=other": "fn=other",
           "line\nfn=(1)\n9 999": "line\\x0afn=(1)\\x0a9 999", "\033[2J": "\\x1b[2J", "caf\udce9": "caf\\xe9",
           "σ→∞ %s%n": "σ→∞ %s%n", "operator()(int) const": "operator()(int) const", "std::map<a, b>::at": "std::map<a, b>::at"}


@parallel
class Export(Case):
    """A subclass reads its format, and gives each function's self and total seconds."""

    def export(self, recording, *flags, **options):
        return self.flopwatch("export", recording, "--to", self.format, "-o", "exported", *flags, **options)

    def assert_agrees(self, recording, *flags, left_out=()):
        self.export(recording, *flags)
        expected = {"self_s": Counter(), "total_s": Counter()}
        rows = self.report("flat", *flags, recording=recording)["flat"]
        for row in rows:
            for key, sums in expected.items():
                sums[row["function"]] += 0 if row["function"] in left_out else row[key]
        self.assertGreater(sum(expected["self_s"].values()), 0.05)
        for (key, sums), found in zip(expected.items(), self.read()):
            for name in {*sums, *found}:
                # Namesakes may call each other, as libc's clock_gettime calls the kernel's: then totals overlap.
                totals = sorted(row[key] for row in rows if key == "total_s" and row["function"] == name)
                overlap = sum(totals[:-1])
                self.assertAlmostEqual(found[name], sums[name] - overlap / 2, delta=2e-6 + overlap / 2, msg=f"{name} with {flags}")

    def assert_names_stay_text(self):
        stacks = {("main", name): 10 * (i + 1) for i, name in enumerate(HOSTILE)}
        self.export(invent(self.folder / "names.fwp", stacks, name="a\nb", source="/src/(3) \"x\ny.c"))
        found = {name: round(seconds * 1000) for name, seconds in self.read()[0].items() if round(seconds * 1000)}
        self.assertEqual(found, {shown: stacks["main", name] for name, shown in HOSTILE.items()})

    def two_ranks(self):
        for rank in (0, 1):
            job = invent(self.folder / "job.fwp", {("main", "solve"): 100 + 50 * rank, ("main",): 20}, rank=rank)
        return job


class Pprof(Export):
    format = "pprof"

    def pprof(self, *flags):
        done = self.call("go", "tool", "pprof", "-unit=ns", "-nodefraction=0", *flags, "exported")
        self.assertEqual(done.stderr, "")
        return done.stdout

    def read(self, *flags):
        own, total = Counter(), Counter()
        for flat, cumulative, name in re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*?)(?: \((?:partial-)?inline\))?$",
                                                 self.pprof("-top", *flags), re.M):
            own[name] += int(flat) / 1e9
            total[name] += int(cumulative) / 1e9
        return own, total

    def test_totals_are_the_reports(self):
        for flags in FILTERS:
            self.assert_agrees(SOLVER, *flags)

    def test_lines_and_recursion(self):
        self.record("steps", 40, flags=["--rate", "2000"])
        self.assert_agrees("out.fwp")
        own = self.read("-lines")[0]
        lines = [row for row in self.report("lines")["lines"] if row["file"] and row["file"].endswith("steps.c")]
        self.assertGreater(len(lines), 4)
        for row in lines:
            self.assertAlmostEqual(own[f"{row['function']} {row['file']}:{row['line']}"], row["self_s"], delta=2e-6)

    def test_inlined_calls_are_marked(self):
        self.record("sources", "calls")
        self.assert_agrees("out.fwp")
        self.assertRegex(self.pprof("-traces"), r"relax \(inline\)\s+settle \(inline\)\s+calls\n")

    def test_ranks_are_tags(self):
        self.export(self.two_ranks())
        self.assertAlmostEqual(self.read("-tagfocus=rank=^1$")[0]["solve"], 0.15)

    def test_names_stay_text(self):
        self.assert_names_stay_text()


class Callgrind(Export):
    format = "callgrind"

    def annotate(self, *flags):
        done = self.call("callgrind_annotate", "--threshold=100", "--show-percs=no", "--sort=" + self.event(),
                         "--show=" + self.event(), *flags, "exported")
        self.assertEqual(done.stderr, "")
        return done.stdout

    def event(self):
        return re.search(r"^events: (\w+)", (self.folder / "exported").read_text(), re.M)[1]

    def read(self):
        sums = Counter(), Counter()
        for inclusive, found in zip(("no", "yes"), sums):
            table = self.annotate("--auto=no", f"--inclusive={inclusive}").split("file:function")[1]
            for cost, name in re.findall(r"^ *([\d,]+) +[^:\n]*:(.*?)(?: \[(?:/[^\]]*|\?\?\?)\])?$", table, re.M):
                found[name] += int(cost.replace(",", "")) / 1e9
        del sums[1]["[all]"]
        return sums

    def test_totals_are_the_reports(self):
        for flags in FILTERS:
            self.assert_agrees(SOLVER, *flags)
        self.assert_agrees(SOLVER, "--addresses")
        self.assert_agrees(self.two_ranks())

    def test_recursion_counts_once(self):
        self.assert_agrees(invent(self.folder / "a.fwp", {("main", "odd", "even", "odd", "even"): 70, ("main", "even", "even"): 30}))

    def test_a_source_file_with_only_calls_is_annotated(self):
        self.export(FIXTURES / "2d37113/julia.fwp")
        exported = self.folder / "exported"
        # Each file that is named becomes one that exists.
        named = r"(?m)^(c?f[li]=\((\d+)\)) [^?].*"
        for _, number in re.findall(named, exported.read_text()):
            (self.folder / f"source{number}").write_text("code\n" * 10000)
        exported.write_text(re.sub(named, r"\1 source\2", exported.read_text()))
        self.assertIn("Auto-annotated source", self.annotate("--auto=yes"))

    def test_source_lines_get_their_costs(self):
        self.record("steps", 40, flags=["--rate", "2000"])
        self.assert_agrees("out.fwp")
        hottest = max((row for row in self.report("lines")["lines"] if row["text"]), key=lambda row: row["self_s"])
        cost = re.search(r"^ *([\d,]+) +" + re.escape(hottest["text"].strip()), self.annotate("--auto=yes"), re.M)[1]
        self.assertAlmostEqual(int(cost.replace(",", "")) / 1e9, hottest["self_s"], delta=2e-6)

    def test_names_stay_text(self):
        self.assert_names_stay_text()


class Output(Export):
    format = "pprof"

    def test_a_failure_keeps_the_earlier_file(self):
        (self.folder / "exported").write_text("earlier")
        self.flopwatch("export", SOLVER, "--to", "chrome", "--tracks", "regions", "-o", "exported", status=1)
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["earlier"])

    def test_mistakes_are_explained(self):
        stream = invent(self.folder / "a.fwp", {("main",): 1}) / "run-0.fws"
        for words, status, saying in (([], 2, "name a format"), (["--to", "svg"], 2, "choose from folded"),
                                      (["--to", "pprof", "--max-events", "5"], 2, "add --to chrome"),
                                      (["--to", "chrome", "--tracks", "gpu"], 2, "choose from regions"),
                                      (["--to", "pprof", "-o", stream], 1, "would be lost"),
                                      (["--to", "pprof", "-o", "absent/file"], 1, "cannot create"),
                                      *((["--to", to, "-o", "/dev/full"], 1, "No space") for to in ("pprof", "callgrind", "chrome"))):
            self.assertIn(saying, self.flopwatch("export", "a.fwp", *words, status=status).stderr)
