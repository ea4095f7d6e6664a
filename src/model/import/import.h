/* Reads the files of NESO-Particles and VSIPL++ into a profile, each as one process that has
   regions and no samples. */
#pragma once

#include "model/core/profile.h"

enum { MAX_IMPORT_MB = 2000 };

typedef struct {
    const char *path;
    uint32_t recording;
    int64_t rank; /* for a file that does not say; -1 for none */
} ImportSource;

bool import_file(Profile *profile, const ImportSource *source, GError **error);
