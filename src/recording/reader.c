#include "recording/reader.h"

#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

uint64_t record_number(Record *record) {
    if (record->next == record->end) return 0;
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && record->next < record->end; shift += 7) {
        const uint8_t byte = *record->next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return number;
    }
    record->malformed = true;
    return 0;
}

int64_t record_signed(Record *record) {
    const uint64_t folded = record_number(record);
    return (int64_t)(folded & 1 ? ~(folded >> 1) : folded >> 1);
}

/* Takes a length and that many bytes. */
static Record take_bytes(Record *record) {
    const uint64_t size = record_number(record);
    if (size > (uint64_t)(record->end - record->next)) {
        record->malformed = true;
        return (Record){.next = record->end, .end = record->end};
    }
    record->next += size;
    return (Record){.next = record->next - size, .end = record->next};
}

const char *record_text(Record *record, GStringChunk *strings) {
    const Record bytes = take_bytes(record);
    g_autofree char *text = g_strndup((const char *)bytes.next, (gsize)(bytes.end - bytes.next));
    return g_string_chunk_insert_const(strings, text);
}

GBytes *record_bytes(Record *record) {
    const Record bytes = take_bytes(record);
    return g_bytes_new(bytes.next, (gsize)(bytes.end - bytes.next));
}

static bool read_chunk(const uint8_t *bytes, size_t size, RecordHandler *handler, void *context) {
    Record chunk = {.next = bytes, .end = bytes + size};
    while (chunk.next < chunk.end) {
        const uint64_t type = record_number(&chunk);
        Record record = take_bytes(&chunk);
        record.type = type;
        if (!chunk.malformed) handler(&record, context);
        if (chunk.malformed || record.malformed) return false;
    }
    return true;
}

static bool check_header(const char *path, const uint8_t *bytes, size_t size, GError **error) {
    if (size && memcmp(bytes, STREAM_MAGIC, MIN(size, STREAM_MAGIC_BYTES)) != 0)
        return fail(error, "%s is not a flopwatch stream; move it out of the recording", path);
    uint32_t version = FORMAT_VERSION;
    if (size >= STREAM_HEADER_BYTES) memcpy(&version, bytes + STREAM_MAGIC_BYTES, sizeof version);
    if (GUINT32_FROM_LE(version) > FORMAT_VERSION)
        return fail(error,
                    "%s has format version %u, and this flopwatch reads up to %d; "
                    "open it with a newer flopwatch",
                    path, GUINT32_FROM_LE(version), FORMAT_VERSION);
    return true;
}

static StreamResult damaged(const char *path, size_t offset, const char *cause, GError **error) {
    fail(error,
         "%s is damaged in the chunk at byte %zu (%s); copy it again, or keep what precedes the "
         "damage with `truncate -s %zu` on a copy",
         path, offset, cause, offset);
    return STREAM_FAILED;
}

StreamResult stream_read(const char *path, RecordHandler *handler, void *context, GError **error) {
    g_autofree char *contents = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &contents, &size, error)) return STREAM_FAILED;
    const uint8_t *bytes = (const uint8_t *)contents;
    if (!check_header(path, bytes, size, error)) return STREAM_FAILED;
    if (size < STREAM_HEADER_BYTES) return STREAM_CUT;

    for (size_t offset = STREAM_HEADER_BYTES, packed = 0; offset < size; offset += packed) {
        packed = ZSTD_findFrameCompressedSize(bytes + offset, size - offset);
        if (ZSTD_getErrorCode(packed) == ZSTD_error_srcSize_wrong) return STREAM_CUT;
        if (ZSTD_isError(packed)) return damaged(path, offset, ZSTD_getErrorName(packed), error);
        const unsigned long long room = ZSTD_getFrameContentSize(bytes + offset, packed);
        if (room > MAX_CHUNK_BYTES) return damaged(path, offset, "too large", error);
        g_autofree uint8_t *chunk = g_malloc(room + 1);
        const size_t unpacked = ZSTD_decompress(chunk, room, bytes + offset, packed);
        if (ZSTD_isError(unpacked))
            return damaged(path, offset, ZSTD_getErrorName(unpacked), error);
        if (!read_chunk(chunk, unpacked, handler, context))
            return damaged(path, offset, "a malformed record", error);
    }
    return STREAM_WHOLE;
}
