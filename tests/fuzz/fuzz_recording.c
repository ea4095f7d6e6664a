/* The records of a recording, unpacked so that no checksum stands in the fuzzer's way. A seed is
   what `zstd -dc` makes of a recording's streams. */
#include "fuzz.h"

#include "format/reader.h"

#include <string.h>
#include <zstd.h>

enum { MOST_STREAMS = 8, ROOM_TO_GROW = 64 };

/* Moves past a record, and returns its fields. */
static Record take_record(Record *all) {
    const uint64_t type = record_number(all);
    Record record = record_span(all);
    record.type = type;
    return record;
}

static void write_stream(unsigned number, const uint8_t *start, const uint8_t *end) {
    const size_t room = ZSTD_compressBound(end - start);
    g_autofree uint8_t *bytes = g_malloc0(STREAM_HEADER_BYTES + room);
    memcpy(bytes, STREAM_MAGIC, sizeof STREAM_MAGIC);
    bytes[STREAM_MAGIC_BYTES] = FORMAT_VERSION;
    const size_t packed = ZSTD_compress(bytes + STREAM_HEADER_BYTES, room, start, end - start, -9);
    g_autofree char *name = g_strdup_printf("%u" STREAM_SUFFIX, number);
    g_free(scratch_file(name, bytes, STREAM_HEADER_BYTES + packed));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *folder = scratch_folder();
    const uint8_t *start = data;
    unsigned streams = 1;
    for (Record all = {.next = data, .end = data + size}; all.next < all.end && !all.malformed;) {
        const uint8_t *at = all.next;
        const uint64_t type = take_record(&all).type;
        if (at == start || streams == MOST_STREAMS ||
            (type != RECORD_RUN && type != RECORD_PROCESS && type != RECORD_CODE_STREAM))
            continue;
        write_stream(streams++, start, at);
        start = at;
    }
    write_stream(streams, start, data + size);
    try_reading_commands(folder);
    return 0;
}

/* Only libFuzzer has this, and only libFuzzer calls what follows. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static void append_number(GByteArray *bytes, uint64_t number) {
    uint8_t coded[LONGEST_NUMBER_BYTES];
    g_byte_array_append(bytes, coded, (guint)(number_encode(coded, number) - coded));
}

static void append_range(GByteArray *bytes, const uint8_t *start, const uint8_t *end) {
    g_byte_array_append(bytes, start, (guint)(end - start));
}

/* Changes one number to a small one or to the edge of a type, or else any of the bytes. */
static GByteArray *mutate_fields(Record fields, GRand *random) {
    GByteArray *bytes = g_byte_array_new();
    const guint size = (guint)(fields.end - fields.next);
    if (g_rand_boolean(random)) {
        append_range(bytes, fields.next, fields.end);
        g_byte_array_set_size(bytes, size + ROOM_TO_GROW);
        return g_byte_array_set_size(bytes, (guint)LLVMFuzzerMutate(bytes->data, size, bytes->len));
    }
    const uint8_t *start = fields.next;
    for (int skipped = g_rand_int_range(random, 0, (gint32)size + 1); skipped; skipped--)
        record_number(&fields);
    append_range(bytes, start, fields.next);
    append_number(bytes, (g_rand_boolean(random) ? 2 : UINT64_MAX >> g_rand_int(random) % 64) +
                             g_rand_int_range(random, -2, 3));
    record_number(&fields);
    append_range(bytes, fields.next, fields.end);
    return bytes;
}

/* Changes, removes or repeats one record, and keeps the framing of all of them sound. Each type is
   as likely as any other, however few records it has. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const uint64_t salt = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random) | 1;
    Record chosen = {.next = data, .end = data};
    const uint8_t *start = data;
    uint64_t highest = 0;
    for (Record all = {.next = data, .end = data + size}; all.next < all.end && !all.malformed;) {
        const uint8_t *at = all.next;
        const Record record = take_record(&all);
        const uint64_t score =
            ((record.type + 1) * salt * (salt ^ record.type << 8) >> 32) << 32 | g_rand_int(random);
        if (score < highest || all.malformed) continue;
        highest = score;
        chosen = record;
        start = at;
    }
    const int choice = g_rand_int_range(random, 0, 8);
    g_autoptr(GByteArray) result = g_byte_array_new();
    append_range(result, data, choice == 0 ? chosen.end : start);
    if (choice != 1) {
        g_autoptr(GByteArray) fields = mutate_fields(chosen, random);
        append_number(result, choice == 2 ? g_rand_int(random) % 64 : chosen.type);
        append_number(result, fields->len);
        g_byte_array_append(result, fields->data, fields->len);
    }
    append_range(result, chosen.end, data + size);
    if (!result->len || result->len > room) return size;
    memcpy(data, result->data, result->len);
    return result->len;
}
