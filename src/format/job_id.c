#include "format/job_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

JobId job_id_from_environment(void) {
    static const char *const variables[] = {"PMIX_NAMESPACE",
                                            "OMPI_MCA_ess_base_jobid",
                                            "OMPI_MCA_orte_precondition_transports",
                                            "PMI_JOBID",
                                            "SLURM_JOB_ID",
                                            "SLURM_STEP_ID"};
    uint64_t digest = 0;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        if (value) digest = XXH64(value, strlen(value), digest);
    }
    JobId id = {""};
    if (digest) (void)snprintf(id.text, sizeof id.text, "%016" PRIx64, digest);
    return id;
}
