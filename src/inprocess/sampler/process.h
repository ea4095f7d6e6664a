/* Follows the life of the process: start, fork, unloading of code, and exit. */
#pragma once

void runtime_start(char **environment);
