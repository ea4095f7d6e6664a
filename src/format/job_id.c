#include "format/job_id.h"

#include "base/rank.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t mix(uint64_t digest, const char *text) {
    return text ? XXH64(text, strlen(text), digest) : digest;
}

static uint64_t mix_variables(uint64_t digest, const char *const *names) {
    for (; *names; names++) digest = mix(digest, getenv(*names));
    return digest;
}

#define VARIABLES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Only the names that the rank's own launcher gives. Those of a launcher further out may differ
   from host to host: mpirun starts its first host's ranks itself, and the others through srun. */
static uint64_t launch_of(const char *hydra_address) {
    const char *const *pmix = VARIABLES("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
                                        "OMPI_MCA_orte_precondition_transports");
    if (getenv("OMPI_COMM_WORLD_RANK")) return mix_variables(0, pmix);
    if (getenv("I_MPI_HYDRA_UUID")) return mix(0, getenv("I_MPI_HYDRA_UUID"));
    if (hydra_address) return mix(0, hydra_address);
    const char *const *const others[] = {VARIABLES("MPIRUN_ID", "MPISPAWN_MPIRUN_HOST"),
                                         VARIABLES("FLUX_JOB_ID"), VARIABLES("PALS_APID")};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (getenv(others[i][0])) return mix_variables(0, others[i]);
    /* Hydra's ranks would only have inherited the rest. */
    if (getenv("MPI_LOCALRANKID")) return 0;
    const uint64_t own = mix_variables(mix(0, getenv("PMI_JOBID")), pmix);
    return find_rank(environ).is_from_slurm ? mix(own, getenv("SLURM_STEP_ID")) : own;
}

JobId job_id_from_environment(const char *hydra_address) {
    const char *named = getenv(JOB_VARIABLE);
    const uint64_t digest =
        named && *named
            ? mix(0, named)
            : mix_variables(launch_of(hydra_address),
                            VARIABLES("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "LSB_JOBINDEX"));
    JobId id = {""};
    if (digest) (void)snprintf(id.text, sizeof id.text, "%016" PRIx64, digest);
    return id;
}
