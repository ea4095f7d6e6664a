"""usage: against_symbolizer.py PRINT_PLACES LIBRARY STRIDE

Compares files, lines and chains of inlined calls with llvm-symbolizer's.
"""

import json
import os
import re
import subprocess
import sys


def ours(printer, library, stride):
    done = subprocess.run([printer, library, stride], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    chains = {}
    for line in done.stdout.splitlines():
        if "\t" not in line:
            chain = chains[line] = []
        else:
            name, file, number = line.split("\t")
            chain.append((name, os.path.normpath(file) if file else "", int(number)))
    return chains


def theirs(library, addresses):
    text = subprocess.run(["llvm-symbolizer", "--output-style=JSON", "--functions=short", "--obj", library],
                          input="\n".join(addresses), stdout=subprocess.PIPE, text=True, check=True).stdout
    for answer in map(json.loads, text.splitlines()):
        chain, inner = [], None
        for frame in answer["Symbol"]:
            function = frame["FunctionName"], frame["StartFileName"], frame["StartLine"]
            # The halves of a split function, inlined into each other, are one frame to flopwatch.
            if not (function == inner and frame["Line"] == frame["StartLine"]):
                chain.append((frame["FunctionName"], os.path.normpath(frame["FileName"]), frame["Line"]))
            inner = function
        yield chain


def same_frame(one, other):
    """Our names are qualified, and LLVM doubles a relative compilation folder."""
    stem = re.match(r"[~\w]*", other[0])[0]
    return one[2] == other[2] and (not one[2] or other[1].endswith(one[1])) and (not one[0] or stem in one[0])


def main(printer, library, stride):
    chains = ours(printer, library, stride)
    compared = inlined = wrong = 0
    for (address, one), other in zip(chains.items(), theirs(library, chains), strict=True):
        if not other[0][2] and not (one and one[0][2]):
            continue
        compared += 1
        inlined += len(other) > 1
        if len(one) != len(other) or not all(map(same_frame, one, other)):
            wrong += 1
            if wrong <= 10:
                print(address, one, other, sep="\n  ")
    print(f"{compared} addresses with lines, {inlined} of them inlined, {wrong} disagree")
    return compared < 2000 or inlined < 200 or wrong > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
