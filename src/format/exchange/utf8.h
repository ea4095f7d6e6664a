/* The library links libc only, so it cannot ask GLib. */
#pragma once

#include <stdbool.h>

/* The length of the UTF-8 sequence at `at`, or 0 if there is none (RFC 3629). */
static inline int utf8_length(const unsigned char *at) {
    const int length = *at < 0x80 ? 1 : *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    for (int i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    const unsigned lead = length > 2 ? (unsigned)at[0] << 8 | at[1] : 0xe100;
    const bool is_valid = lead >= 0xe0a0 && (lead < 0xeda0 || lead >= 0xee00) &&
                          (lead < 0xf000 || (lead >= 0xf090 && lead < 0xf490));
    return is_valid ? length : 0;
}
