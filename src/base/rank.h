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

/* The user's own names for an unknown launcher's numbers. Each holds a number, or names the
   variable that does. */
#define RANK_VARIABLE "FLOPWATCH_RANK"
#define RANKS_VARIABLE "FLOPWATCH_RANKS"
#define JOB_VARIABLE "FLOPWATCH_JOB"

/* -1 if there is no such variable, or no number in it. */
static inline int32_t find_number(char **environment, const char *name) {
    const char *text = find_variable(environment, name);
    if (text && *text > '9') text = find_variable(environment, text);
    return text && *text >= '0' && *text <= '9' ? (int32_t)(take_number(&text) & INT32_MAX >> 1)
                                                : -1;
}

/* Slurm also gives a SLURM_PROCID to a batch script, and to the shell of salloc, whose step has one
   of the highest ids. */
static inline bool is_in_slurm_step(char **environment) {
    const char *step = find_variable(environment, "SLURM_STEP_ID");
    const char *kind = find_variable(environment, "ENVIRONMENT");
    return step ? take_number(&step) < UINT32_MAX - 15 : !kind || kind[0] != 'B';
}

/* A launcher that another has started inherits that one's variables, so those that start others
   come later: Hydra's ranks under Slurm have a PMIX_RANK that is their host's index. */
static inline Rank find_rank(char **environment) {
    static const struct {
        const char *rank, *size;
    } launchers[] = {{RANK_VARIABLE, RANKS_VARIABLE},
                     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                     {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                     {"PMI_ID", "MPIRUN_NPROCS"},
                     {"PMI_RANK", "PMI_SIZE"},
                     {"PALS_RANKID", "PMI_SIZE"},
                     {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                     {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}};
    const int32_t task =
        is_in_slurm_step(environment) ? find_number(environment, "SLURM_PROCID") : -1;
    const int32_t tasks = find_number(environment, "SLURM_STEP_NUM_TASKS");
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const int32_t rank = find_number(environment, launchers[i].rank);
        const int32_t size = find_number(environment, launchers[i].size);
        if (rank >= 0) return (Rank){rank, size > 0 ? size : 0, false};
    }
    const int32_t size = tasks > 0 ? tasks : find_number(environment, "SLURM_NTASKS");
    return (Rank){task, task >= 0 && size > 0 ? size : 0, task >= 0};
}
