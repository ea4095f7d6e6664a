"""usage: habits.py CASE [ARGUMENT]"""

import gc
import multiprocessing
import sys
import threading
import time

import flopwatch


def spin(seconds):
    stop = time.thread_time() + seconds
    while time.thread_time() < stop:
        sum(range(2000))


def timed(function, *arguments):
    start = time.monotonic()
    function(*arguments)
    print(function.__name__, time.monotonic() - start)


def größe_λ(seconds):
    spin(seconds)


def as_key(seconds):
    spin(seconds)
    return 0


def rest():
    time.sleep(0.3)  # sleeps


def produce():
    yield spin(0.1)


def descend(depth):
    return descend(depth - 1) if depth else spin(0.1)


class Solver:
    def __init__(self):
        spin(0.1)  # first
        spin(0.3)  # second


def stacks():
    timed(größe_λ, 0.2)
    timed(rest)
    Solver()
    sorted([0.15], key=as_key)
    list(produce())
    descend(500)


def callback():
    import ctypes

    def compare(left, right):
        spin(0.3)
        return 0

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare))


def short_lived():
    """Each function is freed before the next is made, most likely at the same address."""
    for number in range(60):
        names = {"spin": spin}
        exec(compile(f"def made_{number}():\n    spin(0.01)\nmade_{number}()", f"<made_{number}>", "exec"), names)
        names.clear()


def in_thread():
    spin(0.3)


def in_process():
    spin(0.3)


def threads():
    started = [threading.Thread(target=in_thread) for _ in range(2)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def processes(method):
    child = multiprocessing.get_context(method).Process(target=in_process)
    child.start()
    child.join()


def pool():
    import numpy as np

    with multiprocessing.get_context("fork").Pool(2) as workers:  # makes the pool
        workers.map(spin, [0.2, 0.2])
        workers.map(np.linalg.inv, [np.eye(40)] * 4)


def litter():
    kept = [[number] for number in range(300_000)]
    stop = time.thread_time() + 0.4
    while kept and time.thread_time() < stop:
        gc.collect()  # collects


def algebra():
    import numpy as np

    a, v = np.random.rand(40, 40) + 40 * np.eye(40), np.ones(40)
    for _ in range(100):
        a @ a  # first product
        eval("a @ a")  # second product
        np.linalg.solve(a, v)  # solves


def wheel(path):
    from ctypes import CDLL, c_int64

    column_major, plain = 102, 111
    CDLL(path).scipy_cblas_dgemm64_(column_major, plain, plain, c_int64(2), c_int64(3), c_int64(4))  # prefixed


def prange(path):
    from ctypes import CDLL

    products = CDLL(path).parallel_products
    for _ in range(3):
        products(100)  # first loop
        products(10)  # second loop


def multiply():
    import numpy as np

    a = np.ones((800, 800))
    stop = time.thread_time() + 0.6
    while time.thread_time() < stop:
        a @ a


@flopwatch.region("solver", "decorated", flops=10)
def decorated(depth):
    return decorated(depth - 1) if depth else 42


def regions():
    for _ in range(3):
        with flopwatch.region("solver", "step"):
            spin(0.05)
    flopwatch.end_warm_up()
    for _ in range(5):
        with flopwatch.region("solver", "step", flops=1000) as step:
            step.bytes = 2e3
    try:
        with flopwatch.region("solver", "fails"):
            raise KeyError
    except KeyError:
        print("value", decorated(0))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
