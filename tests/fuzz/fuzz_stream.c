/* A stream as it is on disk: its header, its chunks, and the framing of its records. */
#include "fuzz.h"

#include "format/reader.h"

static void read_fields(Record *record, void *context) {
    (void)context;
    while (record->next < record->end && !record->malformed) g_bytes_unref(record_bytes(record));
    record->malformed = false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *path = scratch_file("stream" STREAM_SUFFIX, data, size);
    g_autoptr(GError) error = NULL;
    const StreamResult result = stream_read(path, read_fields, NULL, &error);
    g_assert_true((result == STREAM_FAILED) == (error != NULL));
    return 0;
}
