/* What the fuzz targets share. A target aborts on any fault that it finds. */
#pragma once

#include "base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An empty folder, which is removed at exit. Each call empties it again. */
const char *scratch_folder(void);

/* Writes a file there, and returns its path for the caller to free. */
char *scratch_file(const char *name, const void *bytes, size_t size);

/* Gives `path` to the views and exports, unless the first refuses it. A refusal must be
   explained, text must be safe for a terminal, and JSON must parse. */
void try_reading_commands(const char *path);

/* The same checks on `flopwatch machine --from`. */
void try_machine_commands(const char *path);
