/* All the memory that the runtime maps. It is listed, so that `mlockall` can pass over it, and is
   never locked, so that it takes nothing from `ulimit -l`. Async-signal-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end;
} Mapping;

/* These give readable and writable memory, or NULL. */
void *map_private(size_t size);
/* At `hint` if there is room. */
void *map_private_at(uint64_t hint, size_t size);
void *map_shared(long fd, size_t offset, size_t size);
/* Lengthens a mapping of one page, and may move it. If that fails, the page is unmapped. */
void *map_grow(void *page, size_t size);

/* For one that was mapped in some other way. */
void mappings_add(void *start, size_t size);
/* `start` may be NULL, or lie inside a mapping, whose rest then goes. */
void unmap(void *start, size_t size);

/* The lowest of ours that reaches into `range`. If there is none, it starts at the range's end. */
Mapping mappings_first_in(Mapping range);
