/* Appends records to one stream of a recording. */
#pragma once

#include "base/base.h"
#include "recording/format.h"

#include <string.h>

typedef struct StreamWriter StreamWriter;

typedef struct {
    uint64_t number;
    const void *bytes; /* if not NULL, the field is `number` of these */
} Field;

#define NUMBER(value) ((Field){(uint64_t)(value), NULL})
#define BYTES(start, size) ((Field){(size), (start)})
#define TEXT(value) text_field(value)

static inline Field text_field(const char *text) {
    return BYTES(text, MIN(strlen(text), MAX_TEXT_BYTES));
}

static inline Field signed_field(int64_t value) {
    return NUMBER(value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

static inline Field microseconds(uint64_t nanoseconds) {
    return NUMBER((nanoseconds + 500) / 1000);
}

/* Creates `name` in the folder, never over another file. On failure returns NULL and sets errno. */
StreamWriter *stream_create(int folder_fd, const char *name);

void stream_put(StreamWriter *stream, RecordType type, const Field *fields, size_t count);
#define STREAM_PUT(stream, type, ...)                                                              \
    stream_put(stream, type, (const Field[]){__VA_ARGS__},                                         \
               sizeof((const Field[]){__VA_ARGS__}) / sizeof(Field))

/* Writes what has been put as one checksummed chunk. After a failure the stream takes no more. */
void stream_flush(StreamWriter *stream);

/* Flushes and frees. Returns 0, or the errno of the first failure. */
int stream_close(StreamWriter *stream);
