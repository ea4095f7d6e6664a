"""usage: list_cases.py FOLDER

Prints a CMake list of the cases in FOLDER/test_*.py. Each is MODULE.CLASS.METHOD, a space, and whether
it must have the machine to itself.
"""

import importlib
import sys
import traceback
import unittest
from collections.abc import Iterator
from pathlib import Path

from run import LIVE


def cases_of(module: str) -> Iterator[tuple[str, bool]]:
    for suite in unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(module)):
        for case in suite:
            if type(case).__module__ == module:
                method = getattr(case, case.id().rpartition(".")[2])
                yield case.id(), not getattr(method, "is_parallel", getattr(case, "is_parallel", False))


def listing(folder: Path) -> Iterator[str]:
    for path in sorted(folder.glob("test_*.py")):
        try:
            cases = list(cases_of(path.stem))
        except Exception:
            traceback.print_exc()
            cases = []
        # A file that is broken or empty becomes one test, which fails.
        for name, is_serial in cases or [(path.stem, True)]:
            yield f"{name} {is_serial}"


if __name__ == "__main__":
    sys.path[1:1] = [sys.argv[1], str(LIVE)]
    print(";".join(listing(Path(sys.argv[1]))), end="")
