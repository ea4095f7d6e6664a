/* Follows the life of the process: start, fork and exit. */
#pragma once

void runtime_start(char **environment);
