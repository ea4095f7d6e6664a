/* The names of MPI's functions and libraries. */
#pragma once

#include <stdbool.h>

typedef enum {
    SPELT_AS_NO_MPI,
    SPELT_AS_C_MPI,       /* MPI_ or PMPI_, which the standard reserves */
    SPELT_AS_FORTRAN_MPI, /* the same in lower case, which a C program is free to use too */
} MpiSpelling;

MpiSpelling spelling_of_mpi(const char *function);

/* Drops the P of the profiling interface, so that PMPI_Send gives MPI_Send. Also names the
   function that an internal one stands for. */
const char *plain_mpi_name(const char *function);

/* `function` is a plain name. */
bool starts_or_stops_mpi(const char *function);

/* `module` is a file's name without its folder. */
bool is_mpi_library(const char *module);

/* MPI's own libraries, and those that it starts jobs and moves data with. A cluster keeps them
   outside /usr and often with debug information, yet they are not the user's code. */
bool comes_with_mpi(const char *module);
