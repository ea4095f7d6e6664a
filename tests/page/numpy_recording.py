"""usage: numpy_recording.py FOLDER

Writes a recording with the cases in which the page's arithmetic could part from the report's: NumPy's
wrapper, a callback, recursion, a thread with no code of the user's, unsampled time and an FFT.
"""
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "live"))
from invented import HEADER, SAMPLE_US, Kind, chunk, record, sample, start_of_process

PYTHON, NUMPY, BLAS, LIBC = 2, 3, 4, 5
OWN = "/home/u/heat.py"
INSTALLED = "/env/lib/python3.13/site-packages/numpy/linalg.py"
GENERATED, BLOCKED = 16, 2

# A frame is a module, a name, a file and a line.
MAIN = (PYTHON, "main", OWN, 20)
STEP = (PYTHON, "step", OWN, 11)
WALK = (PYTHON, "walk", OWN, 5)
SOLVE = (PYTHON, "solve", INSTALLED, 300)
WRAPPER = (NUMPY, "dispatcher_vectorcall", "", 0)
MATMUL = (NUMPY, "array_matmul", "", 0)
GEMM = (BLAS, "dgemm_", "", 0)
STACKS = {
    (MAIN, STEP): 40,
    (MAIN, STEP, WRAPPER, SOLVE, GEMM): 90,
    (MAIN, STEP, WRAPPER, SOLVE): 7,
    (MAIN, STEP, WRAPPER): 3,
    (MAIN, STEP, MATMUL, GEMM, (BLAS, "dgemm_kernel", "", 0)): 60,
    (MAIN, SOLVE, MATMUL, (PYTHON, "norm", INSTALLED, 90)): 11,
    (MAIN, WRAPPER, SOLVE, STEP, MATMUL): 25,
    (MAIN, WALK, WALK, WALK): 30,
    ((LIBC, "start_thread", "", 0), (BLAS, "blas_thread_server", "", 0), GEMM): 15,
}
WAITS, UNSAMPLED_US = 50, 200_000

process = start_of_process("python") + record(Kind.MODULE, "[Python]", GENERATED, "", "Python")
process += b"".join(record(Kind.MODULE, f"/usr/lib/{name}.so") for name in ("_multiarray_umath", "libopenblas", "libc"))
frames = list(dict.fromkeys(frame for stack in STACKS for frame in stack))
for number, (module, name, file, line) in enumerate(frames, 1):
    process += record(Kind.FUNCTION, module, name, "", "", 0, file, line) + record(Kind.LOCATION, number, 0 if file else number, 0, line)
defined = 0
for stack, count in STACKS.items():
    for depth, frame in enumerate(stack):
        defined += 1
        process += record(Kind.STACK, 1 if depth else defined, frames.index(frame) + 1)
    process += sample(defined, count)
# Waits in main, of which half of the time is certain; then a thread that no sample saw.
process += record(Kind.SAMPLE, 1, 4 * SAMPLE_US, 1, BLOCKED, 0, 0, 1, SAMPLE_US, 2 * SAMPLE_US, 0, SAMPLE_US) * WAITS
total_us = (sum(STACKS.values()) + 2 * WAITS) * SAMPLE_US
process += record(Kind.THREAD, 200) + record(13, 2, UNSAMPLED_US, UNSAMPLED_US)  # its end
for number, precision in enumerate("sd", 1):
    process += record(Kind.OPERATION, 0, 0, "fft", precision, 5, 0, 1, "", 1, 1, 64)
    process += record(Kind.CALLS, number, 1, 0, 0, total_us, 1000, number * 10**6, 1000 * 1920, 1000 * 2048)
process += record(Kind.PROCESS_END)
run = record(Kind.RUN, "id", 10**6, 0, "node", 1000, "python", "python heat.py") + record(Kind.RUN_END, total_us, 0, 0, total_us)

folder = Path(sys.argv[1])
folder.mkdir()
for name, records in (("run", run), ("node-99-1", process)):
    (folder / f"{name}.fws").write_bytes(HEADER + chunk(records))
