"""Many calls of a small Python function: the worst case for the interpreter's perf trampolines."""

import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


start = time.perf_counter()
fibonacci(35)
print("seconds", time.perf_counter() - start)
