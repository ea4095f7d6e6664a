/* The fields of a record, and how they are coded. This uses no library. */
#pragma once

#include "base/varint.h"
#include "format/format.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t number;
    const void *bytes; /* if not NULL, the field is `number` of these */
} Field;

#define NUMBER(value) ((Field){(uint64_t)(value), NULL})
#define BYTES(start, size) ((Field){(size), (start)})
#define TEXT(value) text_field(value)

/* Two arguments: an array of the fields, and their count. */
#define FIELDS(...)                                                                                \
    (const Field[]){__VA_ARGS__}, sizeof((const Field[]){__VA_ARGS__}) / sizeof(Field)

static inline Field text_field(const char *text) {
    const size_t length = __builtin_strlen(text);
    return BYTES(text, length < MAX_TEXT_BYTES ? length : MAX_TEXT_BYTES);
}

static inline Field signed_field(int64_t value) {
    return NUMBER(zigzag_encode(value));
}

static inline Field microseconds(uint64_t nanoseconds) {
    return NUMBER((nanoseconds + 500) / 1000);
}

static inline size_t fields_size(const Field *fields, size_t count) {
    size_t size = 0;
    for (const Field *field = fields; field < fields + count; field++)
        size += (size_t)(63 - __builtin_clzll(field->number | 1)) / 7 + 1 +
                (field->bytes ? field->number : 0);
    return size;
}

enum { LONGEST_RECORD_HEAD_BYTES = 2 * LONGEST_NUMBER_BYTES };

/* `to` has room for the head and the fields. Returns the end of what it wrote. */
static inline uint8_t *record_encode(uint8_t *to, RecordType type, const Field *fields,
                                     size_t count) {
    to = number_encode(number_encode(to, type), fields_size(fields, count));
    for (const Field *field = fields; field < fields + count; field++) {
        to = number_encode(to, field->number);
        if (!field->bytes) continue;
        __builtin_memcpy(to, field->bytes, field->number);
        to += field->number;
    }
    return to;
}
