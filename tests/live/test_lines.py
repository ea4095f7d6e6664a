"""Lines, inlined calls and source text, from debug information as compilers really make it."""

import os
import re
import shutil
import subprocess

from harness import HIGH_RATE, SOURCES, Case, margin_of


def line_of(comment, name="sources.c"):
    lines = (SOURCES / name).read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if f"/* {comment} */" in text or f"! {comment}" in text)


class Lines(Case):
    def build(self, *flags, compiler="gcc", name="sources.c", change=lambda text: text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(change((SOURCES / "sources.c").read_bytes()))
        self.call(compiler, "-O2", "-g", f"-I{SOURCES}", *flags, name, "-o", "program")

    def run_program(self, scenario="calls", flags=()):
        return self.record(self.folder / "program", scenario, flags=[*HIGH_RATE, *flags])

    def lines(self, *flags):
        rows = self.report("lines", *flags)["lines"]
        return {row["line"]: row for row in rows if row["file"].startswith(str(self.folder))}

    def warnings(self, *flags):
        return " ".join(self.report("lines", *flags)["warnings"])

    def assert_explained(self, flags=()):
        truths = self.run_program(flags=flags)
        self.assertTrue(truths)
        report, lines = self.report("lines"), self.lines()
        for name, seconds in truths.items():
            row = lines[line_of(name)]
            share = seconds / report["total_s"]
            self.assert_share(row["share"], share, margin_of(share, report["samples"]), name)
            self.assertIn(f"/* {name} */", row["text"])
        for row in report["lines"]:
            self.assertAlmostEqual(sum(part["seconds"] for part in row["parts"]), row["total_s"])
        self.assertAlmostEqual(sum(row["self_s"] for row in report["lines"]), report["total_s"])
        self.assertEqual([(part["kind"], part["function"]) for part in lines[line_of("mixed")]["parts"][:2]],
                         [("call", "outside"), ("inlined", "relax")])
        self.assert_callers("settle", ["main", "calls"])
        chain = [f"{name} sources.c:{line_of(comment)}"
                 for name, comment in (("calls", "inlined"), ("settle", "settle"), ("relax", "relax"))]
        self.assertIn(chain, [frames[-3:] for frames, _ in self.stacks("--lines")])

    def test_compilers_and_formats(self):
        for compiler, *flags in (["gcc"], ["gcc", "-gdwarf-4", "-O3"], ["gcc", "-gz"], ["gcc", "-flto"],
                                 ["gcc", "-gsplit-dwarf"], ["gcc", "-gsplit-dwarf", "-gdwarf-4"],
                                 ["gcc", "-no-pie", "-Wl,--build-id=none"], ["clang"], ["clang", "-gdwarf-4"],
                                 ["clang", "-gsplit-dwarf"]):
            with self.subTest(compiler=compiler, flags=flags):
                self.build(*flags, compiler=compiler)
                self.assert_explained()

    def test_detached_debug_files(self):
        self.build("-Wl,--build-id=0x" + "ab" * 20)
        self.call("objcopy", "--only-keep-debug", "program", "program.debug")
        self.call("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program")
        self.assert_explained()
        os.renames(self.folder / "program.debug", self.folder / "debug/.build-id/ab" / ("ab" * 19 + ".debug"))
        self.assert_explained(flags=["--debug-dir", "debug"])

    def test_without_debug_information_it_says_how_to_get_it(self):
        self.build("-g0")
        self.run_program()
        self.assertIn("Compile with -g", self.warnings())
        self.assertIn("outside", [row["function"] for row in self.report("lines")["lines"]])
        self.assertIn("divsd", self.flopwatch("annotate", "out.fwp", "outside").stdout)
        start = re.search(r"0*(\w+) t outside", self.call("nm", "program").stdout)[1]
        self.call("strip", "program")
        self.run_program()
        self.assertGreater(self.rows()[f"program+0x{start}"]["self_share"], 0.25)

    def test_a_lost_split_file_is_reported(self):
        self.build("-gsplit-dwarf")
        for path in self.folder.glob("*.dwo"):
            path.unlink()
        self.run_program()
        self.assertIn(".dwo", self.warnings())
        self.assertIn(line_of("relax"), self.lines())

    def test_call_sites_and_inlined_frames_in_the_tree(self):
        self.build()
        self.run_program()
        rows = {row["function"]: row for row in self.report("tree", "--function", "calls", "--depth", 2)["tree"]}
        self.assertEqual([site["line"] for site in rows["outside"]["call_sites"]], [line_of("mixed")])
        self.assertEqual((rows["settle"]["inlined_s"], rows["outside"]["inlined_s"]), (rows["settle"]["total_s"], 0))
        self.assertNotIn("relax", self.rows("--no-inlined"))
        self.assertEqual([row["function"] for row in self.report()["flat"]].count("relax"), 1)

    def test_a_recursive_line_counts_once(self):
        self.build()
        self.run_program("recursion")
        row = self.lines()[line_of("recursive")]
        self.assertTrue(0.9 < row["total_s"] / self.report()["total_s"] <= 1)

    def test_vector_and_scalar_loops_are_told_apart(self):
        self.build("-O3")
        self.run_program("widths")
        lines = self.lines()
        self.assertEqual(lines[line_of("packed")]["code"]["mix"]["vector_128"], 1)
        self.assertEqual(lines[line_of("chained")]["code"]["mix"]["scalar"], 1)
        listing = self.flopwatch("annotate", "out.fwp", "packed").stdout
        self.assertRegex(listing, r"(?s)╭.*mulps.*╰")
        self.assertIn("/* packed */", listing)

    def test_openmp_bodies_go_by_parent_and_line(self):
        for compiler in ("gcc", "clang"):
            self.build("-fopenmp", compiler=compiler)
            self.run_program("parallel")
            self.assertGreater(self.rows("--time", "cpu")[f"parallel [OpenMP line {line_of('directive')}]"]["share"], 0.5)

    def kernel_rows(self, *command):
        self.call(*command, "-O2", f"-I{SOURCES}", SOURCES / "lambdas.cpp", "-o", "program")
        self.run_program()
        return self.report()["flat"]

    def test_each_inlined_lambda_has_a_row_at_its_line(self):
        marks = ["member", "member", "light", "heavy", "twins", "twins"]
        for *command, expected in (("g++", "-g", marks), ("g++", "-g", "-fopenmp", "-flto", marks), ("clang++", "-g", marks),
                                   ("g++", "-g1", set(marks)), ("clang++", "-gline-tables-only", set(marks))):
            with self.subTest(command):
                rows = [row for row in self.kernel_rows(*command) if re.search(r"operator\(\)(<int>)?$", row["function"])]
                self.assertEqual(sorted(row["line"] for row in rows), sorted(line_of(mark, "lambdas.cpp") for mark in expected))

    def test_no_instance_of_a_template_is_given_the_time_of_another(self):
        names = {row["function"] for row in self.kernel_rows("g++", "-g", "-fopenmp")}
        self.assertIn("(anonymous namespace)::Grid<float>::run::{lambda#1}::operator()", names)
        for number in (1, 3, 4):
            instance = f"<main()::<lambda(int)> >%s [main::{{lambda#{number}}}]"
            self.assertIn(f"parallel::launch{instance % ''}", names)
            body, = (name for name in names if name.startswith(f"parallel::Launch{instance % '::execute'} [OpenMP"))
            self.assert_callers(f"main::{{lambda#{number}}}::operator()", [body])
        self.assertEqual({row["function"] for row in self.report("lines")["lines"] if "/* shared */" in row["text"]},
                         {"relax<float>", "relax<double>"})
        # Clang before 17 does not say whose body it is.
        self.kernel_rows("clang++", "-g", "-fopenmp")
        bodies = {pair for frames, _ in self.stacks() for pair in zip(frames, frames[1:]) if "[OpenMP" in pair[0] and "operator()" in pair[1]}
        self.assertEqual(len(bodies), 4)
        for body, kernel in bodies:
            self.assertIn(re.search("<(.*)>", body)[1], ("…", kernel.split("::operator")[0]))

    def test_fortran_procedures_go_by_their_source_names(self):
        for flags in (["-O0"], ["-O2"]):
            self.call("gfortran", "-g", "-fopenmp", *flags, SOURCES / "heat.f90", "-o", "program")
            self.flopwatch("run", "-o", "out.fwp", "./program")
            body = f"heat::solve [OpenMP line {line_of('directive', 'heat.f90')}]"
            self.assert_callers(body, ["model", "step", "advance", "heat::solve"], "--hide-libraries", "--thread", 0)

    def test_sources_as_people_save_them(self):
        def crlf_latin(text):
            return text.replace(b"\n", b"\r\n").replace(b"/* relax */", b"/* d\xe9tente\t\x1b[31m */")

        def marked_utf8(text):
            return b"\xef\xbb\xbf" + text.replace(b"/* relax */", "/* détente\t\x1b[31m */".encode())

        for change in (crlf_latin, marked_utf8):
            self.build(name='Мои "опыты"/l\'été 実験.c', change=change)
            self.run_program()
            row = self.lines()[line_of("relax")]
            self.assertEqual(row["file"], f'{self.folder}/Мои "опыты"/l\'été 実験.c')
            self.assertTrue(row["text"].endswith("/* détente\t\x1b[31m */"), row["text"])
            for words in (["report", "out.fwp", "--view", "lines"], ["annotate", "out.fwp", "relax"],
                          ["report", "out.fwp", "--view", "source", "--file", "*実験.c"]):
                self.assertRegex(self.flopwatch(*words).stdout, r"détente +\\x1b\[31m")

    def test_listings_of_a_function_and_a_file(self):
        self.build()
        self.run_program()
        whole = self.report("source", "--file", "sources.c")["source"]
        self.assertEqual([row["text"] for row in whole], (SOURCES / "sources.c").read_text().splitlines())
        self.assertAlmostEqual(whole[line_of("mixed") - 1]["total_s"], self.lines()[line_of("mixed")]["total_s"])
        function = self.report("source", "--function", "calls")["source"]
        self.assertIn("void calls(", function[0]["text"])
        self.assertEqual(function[-1]["text"], "}")

    def test_source_and_code_travel_in_the_recording(self):
        self.build()
        self.run_program()
        before = self.flopwatch("annotate", "out.fwp", "calls").stdout
        self.assertIn("/* mixed */", before)
        (self.folder / "sources.c").unlink()
        (self.folder / "program").unlink()
        self.assertEqual(self.flopwatch("annotate", "out.fwp", "calls").stdout, before)

    def test_source_can_be_left_out_and_supplied_later(self):
        self.build()
        self.run_program(flags=["--no-source"])
        self.assertNotIn(b"/* mixed */", subprocess.check_output(["zstd", "-dc", self.folder / "out.fwp/code.fws"]))
        self.assertEqual(self.lines()[line_of("mixed")]["text"], "")
        self.assertIn("--source-map", self.warnings())
        os.renames(self.folder / "sources.c", self.folder / "moved/sources.c")
        mapping = ["--source-map", f"{self.folder}=moved"]
        self.assertIn("/* mixed */", self.lines(*mapping)[line_of("mixed")]["text"])
        (self.folder / "moved/sources.c").write_text("edited\n" * 99)
        self.assertEqual(self.lines(*mapping)[line_of("mixed")]["text"], "")
        self.assertIn("not the text that was profiled", self.warnings(*mapping))

    def test_moved_and_edited_sources(self):
        self.build()
        (self.folder / "moved").mkdir()
        shutil.move(self.folder / "sources.c", self.folder / "moved")
        self.run_program()
        self.assertIn("did not find the source", self.warnings())
        self.assertNotIn("newer", self.warnings())
        os.utime(self.folder / "program", (0, 0))
        self.run_program(flags=["--source-map", f"{self.folder}=moved"])
        self.assertIn("/* mixed */", self.lines()[line_of("mixed")]["text"])
        self.assertIn("newer than the binary", self.warnings())
