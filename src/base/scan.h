/* Searching text where libc is out of reach. Async-signal-safe. */
#pragma once

#include <stddef.h>

/* What follows the first `label` in `text`, or NULL. `text` may be NULL. */
static inline const char *text_after(const char *text, const char *label) {
    for (; text && *text; text++) {
        size_t length = 0;
        while (label[length] && text[length] == label[length]) length++;
        if (!label[length]) return text + length;
    }
    return NULL;
}
