/* Numbers of variable length: seven bits to a byte, the lowest first. This uses no library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LONGEST_NUMBER_BYTES = 10 };

static inline uint64_t zigzag_encode(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t folded) {
    return (int64_t)(folded & 1 ? ~(folded >> 1) : folded >> 1);
}

/* Returns the end of what it wrote. */
static inline uint8_t *number_encode(uint8_t *to, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

/* Moves *at past a number. False if none ends before `end`. */
static inline bool number_decode(const uint8_t **at, const uint8_t *end, uint64_t *number) {
    *number = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        const uint8_t byte = *(*at)++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}
