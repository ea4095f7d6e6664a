"""The files of NESO-Particles and VSIPL++, read and written."""

import json

from harness import PROGRAMS, Case, parallel
from test_regions import NESTED

NESO = """{
"rank":%d,
"events":[
["io","flush",0.25]
],
"regions":[
["ParticleLoop","push",1.5,1.75,0,48000,4000],
["ParticleLoop","push",1.875,2.125,0,48000,4000],
["solver","step",1,3,1]
]
}
"""
HEADER = "# mode: pm_%s\n# timer: Posix_time\n# clocks_per_sec: 1000000000\n# \n"
ACCUM = HEADER % "accum" + """# tag : total ticks : num calls : op count : mops
step : 50000 : 2 : 0 : 0
step\\,Fft Fwd C-C by_ref 1024 : 40000 : 2 : 51200 : 2560
"""
TRACE = HEADER % "trace" + """# index : tag : ticks : open id : op count
1 : step : 7000000 : 0 : 0
2 : dot D 100 : 7000100 : 0 : 199
3 : dot D 100 : 7000400 : 2 : 0
4 : mark : 7000450 : -1 : 0
5 : step : 7000500 : 1 : 0
"""
AWKWARD = ['say "hi"', "a:b", "std::sort", "x : y", "back\\,slash", "two\nlines", " 温度 ", "# not a comment"]


@parallel
class Exchange(Case):
    def save(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def test_neso_files_of_several_ranks_with_a_window(self):
        files = [self.save(f"run.{rank}.json", NESO % rank) for rank in (0, 1)]
        push = "solver:step/ParticleLoop:push"
        self.assertEqual(self.region_counts(recording=files), {"solver:step": (2, 0, 0), push: (4, 16000, 192000)})
        self.assertAlmostEqual(self.regions("-s", 1.5, "-e", 2, recording=files)[push]["seconds"], 2 * 0.375)
        self.assertEqual(self.region_counts("-s", 1.5, "-e", 2, "--whole-regions", recording=files),
                         {"solver:step": (0, 0, 0), push: (2, 8000, 96000)})
        row = next(row for row in self.report("ranks", recording=files)["ranks"] if row["name"] == "push")
        self.assertAlmostEqual(row["gflop_per_s"], 2 * 8000 / 0.5 / 1e9)
        for view in ("summary", "tree", "flat", "callers", "lines", "ops", "regions", "ranks"):
            self.assertIn("2 ranks", self.flopwatch("report", *files, "--view", view).stdout)

    def test_vsipl_files_come_back_as_they_were(self):
        for to, text in (("vsipl-accum", ACCUM), ("vsipl-trace", TRACE)):
            written = self.flopwatch("export", self.save("profile.txt", text), "--to", to).stdout
            self.assertEqual(written, text.replace(": 7000000", ": 0").replace(": 7000", ": "))

    def test_every_format_keeps_the_totals(self):
        self.record("regions", "nested")
        for to, path in (("neso", "x.0.json"), ("vsipl-accum", "x"), ("vsipl-trace", "x")):
            self.flopwatch("export", "out.fwp", "--to", to, "-o", "x")
            exported = self.regions(recording=path)
            self.call(PROGRAMS / "regions", "nested", env={"FLOPWATCH_OUTPUT": "x", "FLOPWATCH_FORMAT": to})
            for rows in (exported, self.regions(recording=path)):
                for name, (calls, flops, _) in NESTED.items():  # An added region takes in what falls in its time.
                    parts = [row for row in rows.values() if name.endswith("loops:" + row["name"])]
                    if "loops" in name:
                        self.assertEqual([sum(row[key] for row in parts) for key in ("calls", "flops")], [calls, flops], to)
            self.assertAlmostEqual(exported["solver:step"]["seconds"], self.regions()["solver:step"]["seconds"], 7)

    def test_a_trace_has_a_file_for_each_rank(self):
        files = [self.save(f"run.{rank}.json", NESO % rank) for rank in (2, 5)]
        self.assertIn("a file for each rank", self.flopwatch("export", *files, "--to", "vsipl-trace", status=1).stderr)
        self.flopwatch("export", *files, "--to", "vsipl-trace", "-o", "x")
        self.assertEqual(self.region_counts(recording=["x.2", "x.5"]),
                         {"solver:step": (2, 0, 0), "solver:step/ParticleLoop:push": (4, 16000, 0)})
        self.assertEqual([row["rank"] for row in self.report("ranks", recording=["x.2", "x.5"])["by_rank"]], [2, 5])

    def test_threads_and_processes_of_one_file_do_not_nest_in_each_other(self):
        def saved(name, spans, threads):
            return self.save(name, json.dumps({"rank": 0, "regions": [["a", "b", *span] for span in spans], "region_threads": threads}))

        files = [saved("one.json", [(1.5, 3.5), (0.5, 4.5)], [0, 1]), saved("two.json", [(2.0, 3.0)], [0])]
        for to in ("neso", "vsipl-trace"):
            self.flopwatch("export", *files, "--to", to, "-o", "x.json")
            self.assertEqual({path: (row["calls"], row["seconds"]) for path, row in self.regions(recording="x.json").items()},
                             {"a:b": (3, 7)}, to)
            self.assertAlmostEqual(self.regions("-s", 1e-9, recording="x.json")["a:b"]["seconds"], 7)

    def test_numbers_written_in_another_locale_are_refused(self):
        for events, region in (("", "0,598727,1,5,0,48000,4000"), ("", "0,05,1,5,0,48000,4000"), ("", "1,2,5,0,48000,4000"),
                               ("", "1e-05,2,5e-05,0,0,0"), ("", "0,25,1,5,0"), ("", "1,2,5,0"), ('["a","b",0,25]', "1,2,0,0,0"),
                               ("", "0.25,1.5,0,48,123,4,567"), ("", "0.25,1.5,0,48,000,4000"), ("", "1,234.5,1,235.5,0"),
                               ("", "1,2,0,4.800.000,0"), ("", '100,101,0],["a","b",101,5,102,5,0')):
            name = self.save("bad.json", f'{{"rank":0,\n"events":[{events}],"regions":[["a","b",{region}]]}}')
            self.assertRegex(self.flopwatch("report", name, status=1).stderr, "bad.json, line 2: .*decimal comma.*LC_ALL=C", region)
        for region in ("1,3,0,48000,4000", "1.0,3.0,1,5,0", '1,3,0,0,0,"a note"', "1,3,0", "1,3"):
            name = self.save("good.json", f'{{"rank":0,"regions":[["a","b",{region}]]}}')
            self.assertEqual(self.regions(recording=name)["a:b"]["seconds"], 2, region)

    def test_neso_scripts_find_their_keys(self):
        self.record("regions", "nested")
        written = json.loads(self.flopwatch("export", "out.fwp", "--to", "neso").stdout)
        self.assertEqual((written["rank"], [event[:2] for event in written["events"]]), (0, [["io", "flush"]] * 4))
        self.assertEqual(written["regions"][0][:2] + written["regions"][0][4:], ["loops", "loop 0", 0, 48_000_000, 9_000_000_000])

    def test_awkward_names_survive(self):
        self.record("regions", "named", *AWKWARD)
        for to, path in (("neso", "x.0.json"), ("vsipl-accum", "x"), ("vsipl-trace", "x")):
            self.flopwatch("export", "out.fwp", "--to", to, "-o", "x")
            self.assertEqual({(row["group"], row["name"]) for row in self.regions(recording=path).values()},
                             {(name, name) for name in AWKWARD}, to)

    def test_a_vsipl_row_has_the_colons_that_its_formatter_expects(self):
        self.record("regions", "named", *AWKWARD)
        rows = self.flopwatch("export", "out.fwp", "--to", "vsipl-accum").stdout.splitlines()[5:]
        self.assertEqual([row.replace("::", "").count(":") for row in rows], [4] * len(AWKWARD))

    def test_files_as_editors_save_them(self):
        for text in (NESO % 0, ACCUM, TRACE):
            clean = self.regions(recording=self.save("file", text))
            for saved in ("\ufeff" + text, text.replace("\n", "\r\n"), text.rstrip(), "\n" + text + "\n\n"):
                self.assertEqual(self.regions(recording=self.save("file", saved)), clean)

    def test_a_malformed_file_gets_its_line_and_cause(self):
        neso = NESO % 0
        for text, message in (
                (neso.replace('"push",1.875', '"pu"sh",1.875'), "line 8: .*name needs"),
                (neso[:neso.index("1.875")], "line 8: the file is cut short"),
                (neso.rstrip("}\n") + ",}", "line 10: .*remove the last comma"),
                (neso.replace("1.5,", '"soon",'), "line 7: a region must begin"),
                (neso.replace("48000", "-1", 1), "line 7: .*0 or more"),
                (neso.replace('"rank"', '"rang"'), 'line 1: there is no "rank"'),
                (neso + neso, "line 12: more follows"),
                (neso.encode("utf-16"), "line 1: this is UTF-16"),
                (ACCUM.replace("50000", "many"), 'line 6: the total ticks cannot be "many"'),
                (ACCUM.replace("step :", "st\xe9p :").encode("latin-1"), "line 6: this is not UTF-8"),
                (ACCUM.replace("# tag", "\x1b[32m# tag"), "line 5: .*colour codes"),
                (TRACE.replace("1000000000", "0"), "line 3: clocks_per_sec"),
                ("", "line 1: the file is empty")):
            self.assertRegex(self.flopwatch("report", self.save("bad.txt", text), status=1).stderr, "bad.txt, " + message)

    def test_totals_cannot_be_exported_as_a_trace(self):
        self.record("regions", "nested", flags=["--regions", "accumulate"])
        self.assertIn("only totals were recorded", self.flopwatch("export", "out.fwp", "--to", "neso", status=1).stderr)
