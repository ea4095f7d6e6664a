/* Room for code that must reach a module's with 32-bit displacements. Async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether `address` is near all from `start` to `end`, with room to spare for the module's data. */
bool is_near(uint64_t start, uint64_t end, uint64_t address);

/* Readable and writable. NULL if there is none. */
void *map_near(uint64_t start, uint64_t end, size_t size);
