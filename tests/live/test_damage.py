"""Recordings that are cut, corrupt, or past a limit. unit/test_recording.c tries every byte and bit."""

import json
import os
import resource
import shutil
import struct

from harness import FIXTURES, Case, parallel
from invented import HEADER, Kind, chunk, invent, record, sample, start_of_process
from needs import require

START = start_of_process() + record(Kind.FUNCTION, 1, "main") + record(Kind.LOCATION, 1, 1) + record(Kind.STACK, 1, 1)


def chunk_starts(data):
    return [i for i in range(len(data)) if data.startswith(b"\x28\xb5\x2f\xfd", i)]


def limit(kind, megabytes):
    return lambda: resource.setrlimit(kind, (megabytes * 10**6,) * 2)


@parallel
class Damage(Case):
    def write(self, *chunks):
        (self.folder / "out.fwp").mkdir(exist_ok=True)
        (self.folder / "out.fwp/a.fws").write_bytes(HEADER + b"".join(chunks))

    def refusal(self, *words, **options):
        done = self.flopwatch(*(words or ("report", "out.fwp")), status=1, **options)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def deep_stacks(self, depth):
        """A sample at each level, so that a small file stands for depth * depth / 2 frames."""
        self.write(chunk(START + b"".join(record(Kind.STACK, 1, 1) + sample(level + 1) for level in range(1, depth))))

    def test_every_stream_of_a_real_run_warns_wherever_it_is_cut(self):
        self.record("steps", 10)
        whole = self.report()
        self.assertNotRegex(" ".join(whole["warnings"]), "cut short|unfinished")
        for stream in (self.folder / "out.fwp").glob("*.fws"):
            data = stream.read_bytes()
            for size in {0, 9, len(data) // 2, len(data) - 1, *chunk_starts(data)}:
                for zeros in (0, 4096) if size != 9 and data[size:].strip(b"\0") else (0,):
                    stream.write_bytes(data[:size] + bytes(zeros))
                    report = self.report()
                    self.assertRegex(" ".join(report["warnings"]), "cut short|unfinished", (stream.name, size, zeros))
                    self.assertLessEqual(report["samples"], whole["samples"])
            stream.write_bytes(data)

    def test_each_missing_stream_is_named(self):
        self.record("steps", 10)
        self.assertNotIn("lacks", " ".join(self.report()["warnings"]))
        for pattern, saying in (("code.fws", "lacks code.fws"), ("run.fws", "lacks run.fws"), ("*-*-1.fws", "lacks 1 of the 1 files")):
            stream, = (self.folder / "out.fwp").glob(pattern)
            hidden = stream.rename(self.folder / "hidden")
            self.assertIn(saying, self.report()["warnings"][0])
            hidden.rename(stream)

    def test_the_advice_on_corruption_works(self):
        shutil.copytree(FIXTURES / "v1/solver.fwp", self.folder / "out.fwp")
        whole = self.report()["samples"]
        stream, = (self.folder / "out.fwp").glob("node*.fws")
        data = stream.read_bytes()
        start = chunk_starts(data)[1]
        stream.write_bytes(data[:start + 40] + bytes(40) + data[start + 80:])
        self.assertRegex(self.refusal(), f"{stream.name} is damaged .* `truncate -s {start}`")
        os.truncate(stream, start)
        self.assertTrue(0 < self.report()["samples"] < whole)

    def test_what_is_no_stream_is_named(self):
        stray = invent(self.folder / "out.fwp", {("main",): 1}) / "stray.fws"
        for content, saying in ((b"text", "not a flopwatch stream"), (HEADER[:-4] + struct.pack("<I", 2), "newer flopwatch")):
            stray.write_bytes(content)
            self.assertRegex(self.refusal(), f"stray.fws .*{saying}")
        stray.unlink()
        os.mkfifo(stray)
        self.assertIn("stray.fws is not a regular file", self.refusal())

    def test_sizes_past_their_limits_are_refused_unread(self):
        self.write(b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", 1 << 40) + b"\x01\0\0")
        self.assertIn("too large", self.refusal())
        (self.folder / "samples").write_bytes(sample(1, 300000))
        self.call("zstd", "samples")
        self.write(chunk(START), (self.folder / "samples.zst").read_bytes() * 10000)
        self.assertIn("1000 times its size", self.refusal())
        with open(self.folder / "large.json", "wb") as sparse:
            sparse.truncate(3 * 10**9)
        self.assertIn("limit of 2000 MB", self.refusal("report", "large.json"))

    def test_nesting_is_read_up_to_its_limit_and_refused_past_it(self):
        for depth in 65536, 65537:
            self.write(chunk(START + record(Kind.STACK, 1, 1) * (depth - 1) + sample(depth)))
            self.flopwatch("report", "out.fwp", "--view", "tree", status=int(depth > 65536))
        for depth in 1024, 1025:
            (self.folder / "deep.txt").write_text("# mode: pm_accum\n# clocks_per_sec: 1\n" + "\\,".join("a" * depth) + " : 1 : 1 : 0 : 0\n")
            self.flopwatch("report", "deep.txt", "--view", "regions", status=int(depth > 1024))
        (self.folder / "deep.json").write_text('{"regions":' + "[" * 10**6)
        self.assertIn("maximum parsing depth", self.refusal("report", "deep.json"))

    def test_outgrowing_the_memory_is_explained(self):
        self.deep_stacks(65536)
        self.assertIn("more memory than the 200 MB", self.refusal(preexec_fn=limit(resource.RLIMIT_RSS, 200)))

    def test_a_job_that_is_too_large_is_read_a_rank_at_a_time(self):
        require("unsanitized")  # ASan keeps freed memory
        for rank in range(16):
            invent(self.folder / "out.fwp", {("main",): 100_000 + rank}, rank=rank)
        capped = {"preexec_fn": limit(resource.RLIMIT_RSS, 60)}
        self.assertIn("--rank", self.refusal(**capped))
        report = json.loads(self.flopwatch("report", "out.fwp", "--json", "--rank", "7", **capped).stdout)
        self.assertEqual((report["samples"], report["warnings"]), (100_007, []))

    def test_a_failed_allocation_is_explained_and_leaves_nothing(self):
        require("unsanitized")  # ASan cannot start under a limit on address space
        self.deep_stacks(65536)
        self.assertIn("needs more memory", self.refusal(preexec_fn=limit(resource.RLIMIT_AS, 300)))
        # This is read within the limit, and then exported beyond it.
        self.deep_stacks(5000)
        self.flopwatch("report", "out.fwp", "--view", "flat", preexec_fn=limit(resource.RLIMIT_AS, 150))
        self.assertIn("needs more memory", self.refusal("export", "out.fwp", "--to", "pprof", "-o", "out.pb", preexec_fn=limit(resource.RLIMIT_AS, 150)))
        self.assertEqual(os.listdir(self.folder), ["out.fwp"])
