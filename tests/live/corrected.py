"""What a release printed wrongly. Each command here has a function that takes the wrong part out of
its result; all the rest must still be the same."""

import re


def edges_in_any_file(result):
    """A VSIPL++ trace mixed ranks and threads, so that their regions nested in each other."""
    rows = (line.split(" : ") for text in result["files"].values() for line in text.splitlines() if not line.startswith("#"))
    return result | {"files": sorted([tag, ticks, count] for _, tag, ticks, _, count in rows)}


def without_rows(*markers):
    """A runtime's work for a line was listed under that line, and again as a row."""
    row = rf"(?m)^.*% ±\S+  \[({'|'.join(markers)})\]\n( {{20}}.*\n)*"
    return lambda result: result | {"stdout": re.sub(rf"{row}|^.*\(\d+ more: .*\n", "", result["stdout"])}


CORRECTED = {
    "export v1/particles.fwp --to vsipl-trace -o out.vsipl-trace": edges_in_any_file,
    "export 2d37113/killed.fwp --to vsipl-trace -o out.vsipl-trace": edges_in_any_file,
    "report v1/languages.fwp --view lines": without_rows("dynamic dispatch", "garbage collection"),
    "report 2d37113/julia.fwp --view lines": without_rows("compilation"),
}
