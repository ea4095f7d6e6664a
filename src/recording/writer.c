#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { FLUSH_AT_BYTES = 256 << 10, COMPRESSION_LEVEL = 3 };

struct StreamWriter {
    int fd;
    int error;
    GByteArray *chunk;
    GByteArray *record;
};

static void write_all(StreamWriter *stream, const void *bytes, size_t size) {
    for (size_t done = 0; done < size && !stream->error;) {
        const ssize_t written = write(stream->fd, (const char *)bytes + done, size - done);
        if (written < 0) stream->error = errno;
        done += (size_t)written;
    }
}

StreamWriter *stream_create(int folder_fd, const char *name) {
    const int fd =
        openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0) return NULL;
    StreamWriter *stream = g_new(StreamWriter, 1);
    *stream = (StreamWriter){fd, 0, g_byte_array_new(), g_byte_array_new()};
    uint8_t header[STREAM_HEADER_BYTES] = STREAM_MAGIC;
    header[STREAM_MAGIC_BYTES] = FORMAT_VERSION;
    write_all(stream, header, sizeof header);
    return stream;
}

static void append_number(GByteArray *bytes, uint64_t number) {
    uint8_t encoded[10];
    unsigned size = 0;
    for (; number >= 0x80; number >>= 7) encoded[size++] = (uint8_t)(number | 0x80);
    encoded[size++] = (uint8_t)number;
    g_byte_array_append(bytes, encoded, size);
}

void stream_put(StreamWriter *stream, RecordType type, const Field *fields, size_t count) {
    g_byte_array_set_size(stream->record, 0);
    for (const Field *field = fields; field < fields + count; field++) {
        append_number(stream->record, field->number);
        if (field->bytes) g_byte_array_append(stream->record, field->bytes, (guint)field->number);
    }
    append_number(stream->chunk, type);
    append_number(stream->chunk, stream->record->len);
    g_byte_array_append(stream->chunk, stream->record->data, stream->record->len);
    if (stream->chunk->len >= FLUSH_AT_BYTES) stream_flush(stream);
}

void stream_flush(StreamWriter *stream) {
    if (stream->chunk->len == 0) return;
    const size_t room = ZSTD_compressBound(stream->chunk->len);
    g_autofree void *packed = g_malloc(room);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    const size_t size =
        ZSTD_compress2(context, packed, room, stream->chunk->data, stream->chunk->len);
    ZSTD_freeCCtx(context);
    if (ZSTD_isError(size) && !stream->error) stream->error = ENOMEM;
    write_all(stream, packed, size);
    g_byte_array_set_size(stream->chunk, 0);
}

int stream_close(StreamWriter *stream) {
    stream_flush(stream);
    int error = stream->error;
    if (close(stream->fd) != 0 && !error) error = errno;
    g_byte_array_unref(stream->chunk);
    g_byte_array_unref(stream->record);
    g_free(stream);
    return error;
}
