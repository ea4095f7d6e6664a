/* The variables in which launchers give a process its MPI rank, the most specific first. */
#pragma once

#define RANK_VARIABLES "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"
