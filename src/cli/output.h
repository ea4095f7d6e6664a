/* An output file that replaces what has its name only once it is whole. */
#pragma once

#include "cli/cli.h"

typedef struct {
    FILE *file;
    const char *name;     /* for messages */
    char *draft, *target; /* NULL for a stream or device, which is written directly */
} Output;

/* "-" is standard output. It refuses a file that is, or is part of, one of `inputs`. */
bool output_open(Output *output, const char *path, char *const *inputs, GError **error);

/* Puts the file in place, or discards it if `is_whole` is false or it could not be written. Returns
   whether it is in place. */
bool output_close(Output *output, bool is_whole, GError **error);

/* Removes the unfinished file, for a process that must end at once. Safe in a signal handler. */
void output_abandon(void);
