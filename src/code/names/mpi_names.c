#include "code/names/mpi_names.h"

#include <glib.h>
#include <string.h>

static bool has_prefix_in_any_case(const char *text, const char *prefix) {
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0;
}

const char *plain_mpi_name(const char *function) {
    /* Open MPI's functions may end in a jump to these, and so leave no frame. */
    if (strcmp(function, "ompi_mpi_init") == 0) return "MPI_Init";
    if (strcmp(function, "ompi_mpi_finalize") == 0) return "MPI_Finalize";
    return function + has_prefix_in_any_case(function, "PMPI_");
}

MpiSpelling spelling_of_mpi(const char *function) {
    const char *name = plain_mpi_name(function);
    if (g_str_has_prefix(name, "MPI_")) return SPELT_AS_C_MPI;
    return g_str_has_prefix(name, "mpi_") ? SPELT_AS_FORTRAN_MPI : SPELT_AS_NO_MPI;
}

bool starts_or_stops_mpi(const char *function) {
    return has_prefix_in_any_case(function, "MPI_Init") ||
           has_prefix_in_any_case(function, "MPI_Finalize") ||
           has_prefix_in_any_case(function, "MPI_Session_init") ||
           has_prefix_in_any_case(function, "MPI_Session_finalize");
}

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !g_str_has_prefix(text, *prefixes)) prefixes++;
    return *prefixes;
}

bool is_mpi_library(const char *module) {
    return g_str_has_prefix(module, "libmpi");
}

bool comes_with_mpi(const char *module) {
    static const char *const names[] = {
        "libmpi.",     "libmpich",      "libmpifort",    "libmpicxx.",   "libmpi_abi.",
        "libmpi_cxx.", "libmpi_mpifh.", "libmpi_usempi", "libopen-pal.", "libopen-rte.",
        "mca_",        "libmca_",       "libpmix.",      "libpmi.",      "libpmi2.",
        "libucp.",     "libucs.",       "libucm.",       "libucm_",      "libuct.",
        "libuct_",     "libucc.",       "libucc_",       "libhcoll.",    "libfabric.",
        "libpsm2.",    "libibverbs.",   "librdmacm.",    "libhwloc.",    "libevent_",
        NULL};
    return starts_with_any(module, names);
}
