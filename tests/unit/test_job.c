/* Which functions are MPI's, and which job a process belongs to. */
#include "base/base.h"
#include "base/rank.h"
#include "code/names/mpi_names.h"
#include "format/job_id.h"

#include "unit.h"

#include <stdlib.h>
#include <unistd.h>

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
    assert_string_equal(job_id_from_environment(NULL).text, "");
    setenv("SLURM_JOB_ID", "a", true);
    const JobId job = job_id_from_environment(NULL);
    assert_string_equal(job.text, "d24ec4f1a98c6e5b"); /* XXH64 of "a", as streams store it */
    setenv("SLURM_PROCID", "3", true);
    assert_string_equal(job_id_from_environment(NULL).text, job.text);
    setenv("SLURM_STEP_ID", "1", true);
    assert_string_not_equal(job_id_from_environment(NULL).text, job.text);
}

static void set_environment(const char *settings) {
    clearenv();
    g_auto(GStrv) words = g_strsplit_set(settings, " =", 0);
    for (char **word = words; *word; word += 2) setenv(word[0], word[1], true);
}

#define BATCH "SLURM_JOB_ID=77 SLURM_PROCID=0 ENVIRONMENT=BATCH SLURM_NTASKS=8 "
/* What a launcher's helper on the second host gets from srun. */
#define STEP                                                                                       \
    "SLURM_JOB_ID=77 SLURM_PROCID=1 ENVIRONMENT=BATCH SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 "     \
    "PMIX_RANK=1 PMIX_NAMESPACE=slurm.77.0 "

/* Ranks 0 and 5 of a launch with `size`, and a rank of the next launch. */
static const struct {
    const char *first, *other, *next, *address;
    int size;
} launches[] = {
    {BATCH "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=a",
     STEP "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=a",
     BATCH "OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=b", NULL, 8},
    {BATCH "PMI_RANK=0 PMI_SIZE=8", STEP "PMI_RANK=5 PMI_SIZE=8", BATCH "PMI_RANK=0", "login:4711",
     8},
    {BATCH "PMI_ID=0", STEP "PMI_ID=5", BATCH "PMI_ID=0", "login:4711", 0},
    {BATCH "PMI_RANK=0 PMI_SIZE=8 I_MPI_HYDRA_UUID=a",
     STEP "PMI_RANK=5 PMI_SIZE=8 I_MPI_HYDRA_UUID=a", BATCH "PMI_RANK=0 I_MPI_HYDRA_UUID=b", NULL,
     8},
    {BATCH "MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=8 MPIRUN_ID=1",
     STEP "MV2_COMM_WORLD_RANK=5 MV2_COMM_WORLD_SIZE=8 MPIRUN_ID=1",
     BATCH "MV2_COMM_WORLD_RANK=0 MPIRUN_ID=2", NULL, 8},
    {"PALS_RANKID=0 PALS_APID=a", "PALS_RANKID=5 PALS_APID=a", "PALS_RANKID=0 PALS_APID=b", NULL,
     0},
    {STEP "PMI_RANK=0 PMI_SIZE=8 FLUX_JOB_ID=a",
     STEP "FLUX_TASK_RANK=5 FLUX_JOB_SIZE=8 FLUX_JOB_ID=a", STEP "PMI_RANK=0 FLUX_JOB_ID=b", NULL,
     8},
    {BATCH "SLURM_STEP_ID=1", BATCH "SLURM_STEP_ID=1 SLURM_PROCID=5", BATCH "SLURM_STEP_ID=2", NULL,
     8},
    {STEP "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=8", STEP "PMIX_RANK=5 SLURM_STEP_NUM_TASKS=8",
     STEP "PMIX_NAMESPACE=slurm.77.1", NULL, 8},
    {BATCH "FLOPWATCH_RANK=0 FLOPWATCH_RANKS=8 FLOPWATCH_JOB=a",
     STEP "FLOPWATCH_RANK=TASK TASK=5 FLOPWATCH_RANKS=ALL ALL=8 FLOPWATCH_JOB=a",
     BATCH "FLOPWATCH_RANK=0 FLOPWATCH_JOB=b", NULL, 8},
};

TEST(each_launcher_gives_one_job_and_the_right_ranks) {
    for (size_t i = 0; i < G_N_ELEMENTS(launches); i++) {
        set_environment(launches[i].first);
        const JobId job = job_id_from_environment(launches[i].address);
        assert_int_equal(find_rank(environ).rank, 0);
        set_environment(launches[i].other);
        assert_string_equal(job_id_from_environment(launches[i].address).text, job.text);
        assert_int_equal(find_rank(environ).rank, 5);
        assert_int_equal(find_rank(environ).size, launches[i].size);
        set_environment(launches[i].next);
        assert_string_not_equal(
            job_id_from_environment(launches[i].address ? "login:4712" : NULL).text, job.text);
    }
}

TEST(a_batch_script_and_the_shell_of_salloc_are_no_ranks) {
    static const char *const shells[] = {
        BATCH "HOME=/", "SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_STEP_ID=4294967290 SLURM_NTASKS=1",
        "FLOPWATCH_RANK=UNSET", "PMI_RANK="};
    for (size_t i = 0; i < G_N_ELEMENTS(shells); i++) {
        set_environment(shells[i]);
        assert_false(rank_is_in_job(find_rank(environ)));
    }
}

RUN_TESTS(CASE(mpi_is_known_by_its_prefixes), CASE(a_job_has_one_id_in_all_its_ranks),
          CASE(each_launcher_gives_one_job_and_the_right_ranks),
          CASE(a_batch_script_and_the_shell_of_salloc_are_no_ranks))
