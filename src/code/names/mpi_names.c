#include "code/names/mpi_names.h"

#include <glib.h>
#include <string.h>

static bool has_prefix_in_any_case(const char *text, const char *prefix) {
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0;
}

const char *plain_mpi_name(const char *function) {
    return function + has_prefix_in_any_case(function, "PMPI_");
}

MpiSpelling spelling_of_mpi(const char *function) {
    const char *name = plain_mpi_name(function);
    if (g_str_has_prefix(name, "MPI_")) return SPELT_AS_C_MPI;
    return g_str_has_prefix(name, "mpi_") ? SPELT_AS_FORTRAN_MPI : SPELT_AS_NO_MPI;
}

bool starts_or_stops_mpi(const char *function) {
    return has_prefix_in_any_case(function, "MPI_Init") ||
           has_prefix_in_any_case(function, "MPI_Finalize");
}

bool is_mpi_library(const char *module) {
    return g_str_has_prefix(module, "libmpi");
}
