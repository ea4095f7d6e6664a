"""The .deb and the tarball. packaging/check-install tries them on a fresh system."""

import re

from harness import BUILD, Case, parallel
from test_install import PACKAGING


@parallel
class Packages(Case):
    needs = ["dpkg"]

    def test_packages(self):
        self.call(PACKAGING / "build-packages", BUILD)
        deb, = BUILD.glob("packages/*.deb")
        self.assertIn("libglib2.0", self.call("dpkg-deb", "--field", deb, "Depends").stdout)
        self.assertIn("./usr/share/man/man1/flopwatch.1.gz", self.call("dpkg-deb", "--contents", deb).stdout)
        self.call("tar", "-xf", *BUILD.glob("packages/*.tar.gz"))
        prefix, = self.folder.iterdir()
        found = dict(re.findall(r"(lib\w+)\S* => (\S+)", self.call("ldd", prefix / "bin/flopwatch").stdout))
        self.assertEqual({name for name, path in found.items() if "/bundled/" not in path}, {"libc", "libm"})
