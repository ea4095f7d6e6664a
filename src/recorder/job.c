#include "recorder/job.h"

#include "base/rank.h"

#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

int job_rank(void) {
    static const char *const variables[] = {RANK_VARIABLES};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = g_getenv(variables[i]);
        if (value) return (int)MIN(g_ascii_strtoull(value, NULL, 10), G_MAXINT);
    }
    return -1;
}

char *job_identity(void) {
    static const char *const variables[] = {"PMIX_NAMESPACE",
                                            "OMPI_MCA_ess_base_jobid",
                                            "OMPI_MCA_orte_precondition_transports",
                                            "PMI_JOBID",
                                            "SLURM_JOB_ID",
                                            "SLURM_STEP_ID"};
    if (job_rank() < 0) return NULL;
    GString *identity = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = g_getenv(variables[i]);
        if (value) g_string_append_printf(identity, "%s=%s ", variables[i], value);
    }
    /* A launcher that names no job is at least the parent of all its ranks on one host. */
    if (identity->len == 0) g_string_printf(identity, "%s:%d", g_get_host_name(), getppid());
    /* One of the variables is a key, and recordings get shared. */
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity->str, -1);
    g_string_free(identity, true);
    return digest;
}
