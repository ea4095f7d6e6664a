"""usage: scientific.py ROUNDS [dense]
Dense and sparse solves, an SVD and FFTs. "dense" leaves out the sparse direct solve."""

import sys
import time

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

random = np.random.default_rng(1)
dense, signal = random.random((600, 600)), random.random((512, 512))
line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(70, 70))
laplacian = scipy.sparse.kronsum(line, line).tocsc()
load = np.ones(laplacian.shape[0])


def solve():
    return scipy.linalg.solve(dense, dense)


def decompose():
    return scipy.linalg.svd(dense[:250, :250])


def transform():
    return scipy.fft.ifft2(scipy.fft.fft2(signal))


def solve_sparse():
    if "dense" not in sys.argv:
        scipy.sparse.linalg.spsolve(laplacian, load)
    return scipy.sparse.linalg.cg(laplacian, load)


def main(rounds):
    start = time.perf_counter()
    for _ in range(rounds):
        solve(), decompose(), transform(), solve_sparse()
    return time.perf_counter() - start


main(1)
print("ready", flush=True)
print("seconds", main(int(sys.argv[1])), flush=True)
