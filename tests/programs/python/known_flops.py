"""NumPy's own loops, on arrays that fit in the cache. Arguments: their size, and the number of rounds."""

import sys

import numpy as np

SIZE, ROUNDS = map(int, sys.argv[1:] or (8192, 300000))

a, b, product = np.full(SIZE, 0.1), np.full(SIZE, 1.7), np.empty(SIZE)
for _ in range(ROUNDS):
    np.multiply(a, b, out=product)
    np.add(product, b, out=product)
print("result", sum(product.tolist()))  # NumPy's sum would end with one more add
print("DOUBLE_multiply", SIZE * ROUNDS)
print("DOUBLE_add", SIZE * ROUNDS)
