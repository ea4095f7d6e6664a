"""Neither the hooks nor the counting copies change a result of Netlib's own BLAS and LAPACK tests."""

import os
import re

from harness import FLOPWATCH, LIBRARIES, Case, parallel
from test_ops import REFERENCE


@parallel
class Netlib(Case):
    def netlib(self, *before, program, data, env):
        """What a test program prints and writes, without its own timings."""
        text = self.call(*before, LIBRARIES / program, env=env, input=(LIBRARIES / data).read_text() if data else "").stdout
        for path in sorted(self.folder.glob("*.out")):
            text += path.read_text()
            path.unlink()
        return re.sub(r"Total time used.*", "", text)

    def test_netlibs_own_tests_give_the_same_results(self):
        """FLOPWATCH_ALL_NETLIB=1 adds the other precisions and the long LAPACK suites."""
        everything = "FLOPWATCH_ALL_NETLIB" in os.environ
        suites = [("lapack/xeigtstd", "lapack/nep.in"), ("lapack/xeigtstz", "lapack/glm.in")]
        for p in "sdcz" if everything else "dz":
            suites += [(f"blas/xblat1{p}", None), (f"blas/x{p}cblat1", None)]
            suites += [(f"blas/xblat{n}{p}", f"blas/{p}blat{n}.in") for n in (2, 3)]
            suites += [(f"blas/x{p}cblat{n}", f"blas/{p}in{n}") for n in (2, 3)]
            if everything:
                suites += [(f"lapack/xlintst{p}", f"lapack/{p}test.in")]
                suites += [(f"lapack/xeigtst{p}", f"lapack/{name}.in") for name in ("svd", "sep", f"{p}ed", f"{p}gd")]
        for program, data in suites:
            with self.subTest(program=program, data=data):
                plain = self.netlib(program=program, data=data, env=REFERENCE)
                self.assertRegex(plain, "PASS|passed")
                self.assertEqual(self.netlib(FLOPWATCH, "run", "-o", "out.fwp", program=program, data=data, env=REFERENCE), plain)
                self.assertTrue(self.report("ops", "--by", "routine")["ops"])
                exact = self.netlib(FLOPWATCH, "run", "-o", "out.fwp", "--loops", "exact", program=program, data=data, env=REFERENCE)
                self.assertEqual(exact, plain)
                self.assertGreater(self.report("loops")["measured_flops"], 0)
