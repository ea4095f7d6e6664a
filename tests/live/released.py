"""Describes what a flopwatch does, in the form in which fixtures/RELEASE keeps it."""

import gzip
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
COMPILERS = {"client.c": ["gcc"], "client.cpp": ["g++"], "client.f90": ["gfortran", "flopwatch.F90"]}


def call(words, folder):
    """Nothing of the caller's terminal, locale or saved machine may reach the output."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LC_ALL": "C.UTF-8", "TZ": "UTC"}
    return subprocess.run(list(map(str, words)), cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)


def content(data):
    """Parsed JSON, or text, without the version of the flopwatch that wrote it."""
    text = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode(errors="backslashreplace")
    text = re.sub(r"flopwatch \d+\.\d+\.\d+", "flopwatch VERSION", text)
    try:
        return json.loads(text) if text.startswith("{") else text
    except ValueError:
        return text


def printed_by(flopwatch, command):
    """The command names fixtures by their paths in FIXTURES, and may write files out.*"""
    with tempfile.TemporaryDirectory() as scratch:
        for path in FIXTURES.iterdir():
            Path(scratch, path.name).symlink_to(path)
        done = call([flopwatch, *command.split()], scratch)
        files = {path.name: content(path.read_bytes()) for path in Path(scratch).glob("out.*")}
    return {"status": done.returncode, "stdout": content(done.stdout), "stderr": content(done.stderr), "files": files}


def keys_of(value, path=""):
    """Such as "ops[].inner[].calls"."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, f"{path}[]")}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in (f"{path}.{name}".lstrip("."), *keys_of(item, f"{path}.{name}"))}
    return set()


def flags_of(flopwatch):
    """For each command, such as "-o=", "--output=" and "--quiet". Those with = take a value."""
    def help_of(*words):
        return call([flopwatch, *words, "--help"], "/").stdout.decode()

    return {command: [flag + equals for short, long, equals in re.findall(r"^  (?:(-\w), )?(--[\w-]+)(=?)", help_of(command), re.M)
                      for flag in (short, long) if flag]
            for command in re.findall(r"^  (\w+)  ", help_of(), re.M)}


def symbols_of(library):
    """Each with its kind and version, such as "T fw_end@FLOPWATCH_1"."""
    lines = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).splitlines()
    return sorted(line.split(maxsplit=1)[1].replace("@@", "@") for line in lines)


def run_client(source, headers, prefix, folder):
    """Builds it with those headers and the prefix's library. Returns what it prints and records."""
    compiler, *modules = COMPILERS[source.name]
    library, flopwatch = prefix / "lib/libflopwatch.so.1", prefix / "bin/flopwatch"
    subprocess.run([compiler, "-O2", f"-I{headers}", *(headers / name for name in modules), source, library,
                    f"-Wl,-rpath,{library.parent}", "-o", "client"], cwd=folder, check=True)

    def output(*words):
        done = call(words, folder)
        if done.returncode:
            raise RuntimeError(f"{words} failed: {done.stderr}")
        return done.stdout.decode()

    def counts(recording):
        report = json.loads(output(flopwatch, "report", recording, "--view", "regions", "--json"))
        return {"regions": {"/".join(row["path"]): [row[key] for key in ("level", "calls", "flops", "bytes")] for row in report["regions"]},
                "instants": report["instants"], "counters": report["counters"]}

    found = {"inert": output("./client"), "profiled": output(flopwatch, "run", "-o", "out.fwp", "./client"), "recorded": counts("out.fwp")}
    if source.name == "client.c":
        found["alone"] = output("./client", "alone")
        found["written"] = {name: counts(name) for name in ("alone.0.fws", "neso.3.json", "accum", "trace")}
    return found
