/* Checks, before anything is run or written, that the command can be sampled. */
#pragma once

#include "base/base.h"

/* As in env(1) and timeout(1), so that they stand apart from the program's own. */
enum { EXIT_RUN_FAILED = 125, EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

/* Returns 0, or the status to exit with. */
int preflight_command(const char *command, GError **error);

/* The CHANNEL options that this kernel and its settings call for. */
uint32_t preflight_options(void);

/* Why the program in a file cannot be sampled and what to do, to follow its name; or NULL. */
const char *preflight_obstacle(const char *path);
