"""scripts/check-layers, with the project's own order, on small invented trees."""
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ORDER = (ROOT / "src/layers.txt").read_text()

# Each file, and what it includes.
SOUND = {
    "base/base.h": "<glib.h>",
    "arch/x86_64/base/cpu.h": "<stdint.h>",
    "abi/channel.h": '"base/cpu.h"',
    "abi/regions.h": "",
    "format/format.h": "",
    "format/transcript.h": '"abi/channel.h"',
    "inprocess/api/write.c": '"format/transcript.h"',
    "code/isa/listing.h": '"base/base.h"',
    "code/elf/binary.h": '"code/isa/listing.h"',
    "model/core/profile.h": '"code/isa/listing.h" "abi/regions.h"',
    "model/select/rows.h": '"../core/profile.h"',
    "present/text/table.c": '"model/select/rows.h" "generated.inc"',
}


def check(more, order=ORDER):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "layers.txt").write_text(order)
        for name, headers in (SOUND | more).items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"#include {header}\n" for header in headers.split()))
        done = subprocess.run([ROOT / "scripts/check-layers", folder], capture_output=True, text=True)
    return done.returncode, done.stderr


class Layers(unittest.TestCase):
    def assert_refused(self, more, message, order=ORDER):
        status, printed = check(more, order)
        self.assertEqual(status, 1)
        self.assertIn(message, printed)

    def test_a_sound_tree_passes(self):
        self.assertEqual(check({}), (0, ""))

    def test_an_include_upwards_fails_however_it_is_spelt(self):
        for header in ('"model/core/profile.h"', "<model/core/profile.h>", '"../model/core/profile.h"', '"base/../model/core/profile.h"'):
            with self.subTest(header):
                self.assert_refused({"format/reader.c": header}, "format may not include model/core/profile.h")

    def test_a_layer_gets_only_the_parts_that_it_names(self):
        self.assert_refused({"model/load/load.c": '"code/elf/binary.h"'}, "model may not include code/elf/binary.h")
        self.assert_refused({"inprocess/hooks/calls.c": '"format/format.h"'}, "inprocess may not include format/format.h")
        self.assert_refused({"present/text/ops.c": '"code/isa/listing.h"'}, "present may not include code/isa/listing.h")

    def test_the_channel_cannot_reach_the_model_through_another_header(self):
        more = {"model/core/profile.h": '"format/transcript.h"'}
        self.assert_refused(more, "model/core/profile.h -> format/transcript.h -> abi/channel.h")
        self.assert_refused(more, "present may not include abi/channel.h")

    def test_glib_stays_out_of_the_profiled_process(self):
        self.assert_refused({"abi/ring.c": "<glib/gstdio.h>"}, "abi may not include GLib")
        for name in ("abi/ring.c", "inprocess/hooks/calls.c", "inprocess/api/names.c"):
            self.assert_refused({name: '"base/base.h"'}, f"{name} -> base/base.h -> GLib")

    def test_the_instruction_sets_files_belong_to_their_layers(self):
        self.assert_refused({"arch/x86_64/machine/kernels.c": '"abi/channel.h"'}, "machine may not include abi/channel.h")
        self.assert_refused({"arch/x86_64/code/isa/decode.c": '"code/elf/binary.h"'}, "in a circle")

    def test_a_circle_of_subfolders_fails(self):
        self.assert_refused({"model/tables/ranks.h": '"model/select/rows.h"', "model/core/profile.c": '"model/tables/ranks.h"'}, "in a circle")
        for layer in ("code", "present", "recorder"):
            self.assert_refused({f"{layer}/a/a.h": f'"{layer}/b/b.h"', f"{layer}/b/b.h": '"../a/a.h"'}, "in a circle")

    def test_a_crowded_folder_fails(self):
        self.assertEqual(check({f"cli/{i}.c": "" for i in range(25)}), (0, ""))
        self.assert_refused({f"cli/{i}.c": "" for i in range(26)}, "cli has 26 files")

    def test_a_new_folder_needs_a_place_in_the_order(self):
        self.assert_refused({"extras/more.c": ""}, "extras/more.c is in no layer")
        self.assert_refused({}, "base names abi, which is in no layer above it", ORDER.replace("base:", "base: abi"))
