/* What launchers tell a process about its MPI job. The runtime starts before libc's constructors
   and any sanitizer's, when getenv and strtoul are not ready, so this uses no library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline const char *find_variable(char **environment, const char *name) {
    for (; environment && *environment; environment++) {
        size_t i = 0;
        while (name[i] && (*environment)[i] == name[i]) i++;
        if (!name[i] && (*environment)[i] == '=') return *environment + i + 1;
    }
    return NULL;
}

/* Moves past the digits, and a comma after them. */
static inline uint64_t take_number(const char **text) {
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text) number = number * 10 + (uint64_t)(**text - '0');
    if (**text == ',') ++*text;
    return number;
}

typedef struct {
    int32_t rank; /* -1 outside MPI */
    int32_t size; /* 0 if unknown */
    /* Another launcher's helpers, started by srun, also have such a rank. */
    bool is_from_slurm;
} Rank;

static inline bool rank_is_in_job(Rank rank) {
    return rank.rank >= 0;
}

/* A process outside MPI counts as rank 0. */
static inline int32_t rank_or_zero(Rank rank) {
    return rank_is_in_job(rank) ? rank.rank : 0;
}

static inline Rank find_rank(char **environment) {
    enum { SLURM = 3 };
    static const char *const variables[][3] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"},
        {"PMIX_RANK", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
        {"PMI_RANK", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
        [SLURM] = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}};
    /* sbatch gives its script a SLURM_PROCID too. */
    const char *kind = find_variable(environment, "ENVIRONMENT");
    const bool is_batch_script =
        kind && kind[0] == 'B' && !find_variable(environment, "SLURM_STEP_ID");
    for (int i = 0; i < SLURM + !is_batch_script; i++) {
        const char *rank = find_variable(environment, variables[i][0]);
        const char *size = find_variable(environment, variables[i][1]);
        if (!size) size = find_variable(environment, variables[i][2]);
        if (rank)
            return (Rank){(int32_t)(take_number(&rank) & INT32_MAX >> 1),
                          size ? (int32_t)(take_number(&size) & INT32_MAX >> 1) : 0, i == SLURM};
    }
    return (Rank){.rank = -1};
}
