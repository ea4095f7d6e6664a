/* Appends records to one stream of a recording. */
#pragma once

#include "base/base.h"
#include "format/fields.h"

typedef struct StreamWriter StreamWriter;

/* Creates `name` in the folder, never over another file. On failure returns NULL and sets errno.
   `folder_fd` must stay open. */
StreamWriter *stream_create(int folder_fd, const char *name);

void stream_put(StreamWriter *stream, RecordType type, const Field *fields, size_t count);
#define STREAM_PUT(stream, type, ...) stream_put(stream, type, FIELDS(__VA_ARGS__))

/* Writes what has been put as one checksummed chunk. What a full disk refuses is kept, within a
   limit, for the next flush. After any other failure the stream takes no more. */
void stream_flush(StreamWriter *stream);
/* Whether something is being kept so. */
bool stream_is_behind(const StreamWriter *stream);

/* Flushes and frees. Returns 0, or the errno of the failure that cost it something: ENOENT if
   its file was deleted. */
int stream_close(StreamWriter *stream);
