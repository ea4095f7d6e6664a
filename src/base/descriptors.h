/* Async-signal-safe. */
#pragma once

#include "base/kernel.h"

/* Before Linux 5.9, only the low ones that a process is likely to have. */
static inline void close_descriptors_from(int first) {
    enum { LIKELY_LIMIT = 4096 };
    if (KERNEL_CALL(SYS_close_range, first, ~0U, 0) == 0) return;
    for (int fd = first; fd < LIKELY_LIMIT; fd++) KERNEL_CALL(SYS_close, fd);
}
