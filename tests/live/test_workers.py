"""A pool's CPU time lies under the calls that it served."""

import os

from harness import HIGH_RATE, Case
from needs import MKL, require
from test_ops import using

TWO = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2", "BLIS_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}


class Workers(Case):
    needs = ["two_cpus"]

    def assert_served(self, program, size, repeats, env):
        truths = self.record(program, "pool", size, repeats, flags=HIGH_RATE, env=env | TWO)
        self.assert_times(truths, "--time", "cpu")
        self.assertNotIn("greater", self.rows("--thread", 1))
        self.assert_complete(allowed_share=0.01)

    def test_blas_pools(self):
        for program, folders in (("calls", ["openblas-pthread"]), ("calls", ["openblas-openmp"]),
                                 ("calls", ["blis-pthread", "lapack"]), ("calls_static_openblas", [])):
            with self.subTest(program=program, folders=folders):
                self.assert_served(program, 900, 1, using(*folders))
                row, = self.report("ops")["ops"]
                self.assertEqual(row["threads"], 2)
                self.assertAlmostEqual(row["efficiency"], min(row["work_cpu_s"] / (2 * row["seconds"]), 1))

    def test_mkl(self):
        require("mkl")
        self.assert_served("calls", 900, 1, {"LD_PRELOAD": MKL, "MKL_DYNAMIC": "FALSE"})

    def test_openmp_regions_far_shorter_than_a_period(self):
        self.assert_served("calls", -30, 20, using("blas", "lapack"))

    def test_llvms_openmp(self):
        self.assert_served("calls_llvm_openmp", -30, 20, using("blas", "lapack"))

    def test_waiting_is_apart_from_work(self):
        for program in ("calls", "calls_llvm_openmp"):
            self.record(program, "lopsided", env=using("blas", "lapack") | {"OMP_WAIT_POLICY": "active"})
            worker = self.rows("--time", "cpu", "--thread", 1)
            self.assertGreater(worker["lopsided"]["waiting_s"], 0.9 * worker["lopsided"]["total_s"])
            self.assertAlmostEqual(worker["[waiting]"]["total_s"], worker["lopsided"]["waiting_s"], delta=0.05)
            self.assertLess(self.rows("--thread", 0)["lopsided"]["waiting_s"], 0.05)

    def test_a_body_that_ends_in_a_jump_to_libc_is_work(self):
        for program in ("calls", "calls_llvm_openmp"):
            self.record(program, "clearing", flags=HIGH_RATE, env=using("blas", "lapack"))
            row = self.rows("--time", "cpu")["clearing"]
            self.assertLess(row["waiting_s"], 0.2 * row["total_s"], program)

    def test_more_threads_than_cpus_is_a_finding(self):
        one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
        self.record("calls", "pool", -2000, 1, before=one_cpu, env=using("blas", "lapack") | {"OMP_WAIT_POLICY": "active"})
        self.assertIn("2 busy threads on 1 CPU,", " ".join(self.summary.split()))
