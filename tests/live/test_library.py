"""libflopwatch as other projects build against it, from an install."""

import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, Case, parallel

SOURCES = Path(__file__).resolve().parent.parent / "programs"
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror"]
SCOPES = {"cpp:whole": (1, 7, 0), "cpp:whole/cpp:thrown a": (2, 20, 40), "cpp:whole/cpp:thrown b": (1, 10, 20),
          "cpp:whole/cpp:caught": (3, 3, 0), "cpp:whole/cpp:event": (1, 100, 0)}
MARKED = {"solver:step": (3, 3 * 5 * 32 * 5, 0), "solver:step/particles:push": (3, 27 * 10**9, 144 * 10**9),
          "solver:step/algebra:product": (3, 3 * 8 * 24, 0)}


@parallel
class Library(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        subprocess.run(["cmake", "--install", BUILD, "--prefix", f"{scratch.name}/first"], check=True, capture_output=True)
        cls.prefix = Path(scratch.name, "first").rename(Path(scratch.name, "moved"))

    def package(self, *words):
        return shlex.split(self.call("pkg-config", *words, "flopwatch",
                                     env={"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}).stdout)

    def counts_of(self, program):
        self.record(self.folder / program)
        return self.region_counts()

    def test_cpp_guards(self):
        for compiler in ("g++", "clang++"):
            self.call(compiler, "-std=c++11", *STRICT, SOURCES / "scopes.cpp", *self.package("--cflags", "--libs"))
            self.assertEqual(self.counts_of("a.out"), SCOPES)

    def test_a_category_masked_at_compile_time_leaves_no_name(self):
        self.call("g++", "-O1", "-DFLOPWATCH_CATEGORIES=1", SOURCES / "scopes.cpp", *self.package("--cflags", "--libs"))
        self.assertEqual(set(SCOPES) - set(self.counts_of("a.out")), {"cpp:whole/cpp:caught"})
        self.assertNotIn(b"caught", (self.folder / "a.out").read_bytes())

    def test_the_fortran_module(self):
        sources = [*self.package("--variable=fortran_source"), SOURCES / "marked.f90"]
        self.call("gfortran", "-std=f2018", *STRICT, *sources, *self.package("--libs"))
        self.assertEqual(self.counts_of("a.out"), MARKED)
        self.assertEqual(self.call("./a.out").stdout, "calls 3\n")
        self.call("gfortran", "-DFLOPWATCH_DISABLE", *STRICT, *sources)
        self.assertEqual(self.call("./a.out").stdout, "calls 0\n")

    def test_disabled_leaves_no_symbol_and_no_warning(self):
        for compiler, source in (("gcc", "regions.c"), ("clang", "regions.c"), ("g++", "scopes.cpp"), ("clang++", "scopes.cpp")):
            for level in ("-O0", "-O2"):
                with self.subTest(compiler=compiler, level=level):
                    self.call(compiler, level, "-c", "-DFLOPWATCH_DISABLE", *STRICT, "-Wno-unused-parameter",
                              "-Wno-gnu-zero-variadic-macro-arguments",
                              *self.package("--cflags"), SOURCES / source, "-o", "bare.o")
                    symbols = self.call("nm", "-C", "bare.o").stdout
                    self.assertIn(" main", symbols)
                    self.assertNotRegex(symbols, "fw_|flopwatch")

    def test_the_cmake_package(self):
        (self.folder / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.18)
            project(user CXX Fortran)
            find_package(flopwatch 0.1 REQUIRED)
            add_executable(scopes {SOURCES}/scopes.cpp)
            add_executable(bare {SOURCES}/scopes.cpp)
            add_executable(marked {SOURCES}/marked.f90 ${{flopwatch_FORTRAN_SOURCE}})
            target_link_libraries(scopes flopwatch::flopwatch)
            target_link_libraries(bare flopwatch::disabled)
            target_link_libraries(marked flopwatch::flopwatch)""")
        self.call("cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.call("cmake", "--build", "b")
        self.assertEqual([self.counts_of(f"b/{name}") for name in ("scopes", "bare", "marked")], [SCOPES, {}, MARKED])

    def test_it_exports_what_the_header_declares_and_needs_only_libc(self):
        library = self.prefix / "lib/libflopwatch.so.1"
        exported = set(re.findall(r" [TBD] (\w+)@@FLOPWATCH_", self.call("nm", "-D", "--defined-only", library).stdout))
        header = (self.prefix / "include/flopwatch.h").read_text()
        self.assertEqual(exported, set(re.findall(r"^ *FW_FUNCTION_ [^(;]*?(fw_\w+)[(;]", header, re.M)))
        needed = re.findall(r"NEEDED.*\[(\w+)", self.call("readelf", "-d", library).stdout)
        self.assertLessEqual(set(needed), {"libc", "libm", "libpthread", "ld"})
