"""Many calls of a small Python function: the worst case for the interpreter's perf trampolines."""

import os
import time
from pathlib import Path


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


print("ready", flush=True)
start = time.perf_counter()
fibonacci(37)
print("seconds", time.perf_counter() - start, flush=True)
if os.environ.get("PYTHONPERFSUPPORT"):
    Path(f"/tmp/perf-{os.getpid()}.map").unlink(missing_ok=True)
