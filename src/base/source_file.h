/* Source files on disk. */
#pragma once

#include "base/base.h"

#include <time.h>

enum { MAX_SOURCE_BYTES = 8 << 20 };

/* `map` is a list of "OLD=NEW", or NULL. Returns `path` with the first OLD folder that begins it
   replaced, or NULL if there is none. The caller frees it. */
char *source_map_apply(char *const *map, const char *path);
bool source_map_check(char *const *map, GError **error);

/* NULL unless `path` is a readable regular file within the limit. `modified` may be NULL. */
GBytes *source_file_read(const char *path, struct timespec *modified, bool *too_large);

/* The caller frees it. */
char *source_checksum(GBytes *contents);

/* The lines as a compiler counts them, in UTF-8 and without their endings. The caller frees them.
 */
char **source_lines(GBytes *contents);
