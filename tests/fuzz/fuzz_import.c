/* A file of NESO-Particles or VSIPL++. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *path = scratch_file("imported", data, size);
    try_reading_commands(path);
    return 0;
}
