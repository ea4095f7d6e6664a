/* Which functions are MPI's, and which job a process belongs to. */
#include "code/names/mpi_names.h"
#include "format/job_id.h"

#include "unit.h"

#include <stdlib.h>

TEST(mpi_is_known_by_its_prefixes) {
    assert_int_equal(spelling_of_mpi("MPI_Send"), SPELT_AS_C_MPI);
    assert_int_equal(spelling_of_mpi("PMPI_Send"), SPELT_AS_C_MPI);
    assert_int_equal(spelling_of_mpi("pmpi_send_"), SPELT_AS_FORTRAN_MPI);
    assert_int_equal(spelling_of_mpi("ompi_request_wait"), SPELT_AS_NO_MPI);
    assert_int_equal(spelling_of_mpi(""), SPELT_AS_NO_MPI);
    assert_string_equal(plain_mpi_name("PMPI_Send"), "MPI_Send");
    assert_string_equal(plain_mpi_name("poll"), "poll");
    assert_true(starts_or_stops_mpi("mpi_init_thread_"));
    assert_string_equal(plain_mpi_name("ompi_mpi_finalize"), "MPI_Finalize");
    assert_true(comes_with_mpi("libucs.so.0.0.0"));
    assert_false(comes_with_mpi("libmpi_helpers.so"));
    assert_false(starts_or_stops_mpi("MPI_Isend"));
}

TEST(a_job_has_one_id_in_all_its_ranks) {
    clearenv();
    assert_string_equal(job_id_from_environment().text, "");
    setenv("SLURM_JOB_ID", "a", true);
    const JobId job = job_id_from_environment();
    assert_string_equal(job.text, "d24ec4f1a98c6e5b"); /* XXH64 of "a", as streams store it */
    setenv("SLURM_PROCID", "3", true);
    assert_string_equal(job_id_from_environment().text, job.text);
    setenv("SLURM_STEP_ID", "1", true);
    assert_string_not_equal(job_id_from_environment().text, job.text);
}

RUN_TESTS(CASE(mpi_is_known_by_its_prefixes), CASE(a_job_has_one_id_in_all_its_ranks))
