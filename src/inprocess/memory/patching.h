/* Writes a few bytes into mapped code, without making a whole mapping writable. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns what the other two take. */
long patching_begin(void);
bool patch_code(long memory, uint64_t address, const void *bytes, size_t size);
void patching_end(long memory);
