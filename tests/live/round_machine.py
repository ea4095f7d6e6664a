"""A measurement of a machine with round figures, as `flopwatch machine --json` writes it."""

import json

KIB, MIB = 1 << 10, 1 << 20
# Bytes, nanoseconds and GB/s of one core. Four cores share memory at MEMORY_GB_PER_S.
LEVELS = [(32 * KIB, 1, 200), (MIB, 4, 100), (1 << 40, 100, 10)]
MEMORY_GB_PER_S = 20
DOUBLE_GFLOP_PER_S = 50


def round_machine(speed=1):
    def level(size):
        return next(level for level in LEVELS if size <= level[0])

    def bandwidth(size, cores):
        rate = level(size)[2] * cores if size <= MIB else min(level(size)[2] * cores, MEMORY_GB_PER_S)
        return {"bytes": size, "gbyte_per_s": dict.fromkeys(("read", "write", "copy", "update", "axpy"), speed * rate)}

    sizes = [int(4 * KIB * 2 ** (step / 4)) for step in range(61)]
    return {
        "version": 1, "cpu": "Round <b>", "measured_at": "2026-01-02T03:04:05Z", "cores": 4,
        "hardware_threads": 4, "threads": 4, "elapsed_s": 8, "cpu_share": 1, "line": {"reported_bytes": 64},
        "caches": [{"reported_bytes": size, "instances": 4} for size, _, _ in LEVELS[:2]],
        "peaks": [{"instructions": "avx2", "mix": "fma", "precision": precision,
                   "gflop_per_s": {"one_core": speed * rate, "all_cores": 4 * speed * rate}}
                  for precision, rate in (("double", DOUBLE_GFLOP_PER_S), ("single", 2 * DOUBLE_GFLOP_PER_S))],
        "curves": {"latency": [{"bytes": size, "latency_ns": level(size)[1]} for size in sizes], "line": [],
                   "bandwidth": {core_set: [bandwidth(size, cores) for size in sizes[::2]]
                                 for core_set, cores in (("one_core", 1), ("all_cores", 4))}},
    }


if __name__ == "__main__":
    print(json.dumps(round_machine()))
