/* A time namespace sets CLOCK_MONOTONIC ahead of the kernel's own. This uses no library. */
#pragma once

#include "base/kernel.h"
#include "base/rank.h"

#include <fcntl.h>

/* The calling process's lead, in nanoseconds. The kernel shows that of its future children, so
   this is 0 for a process that has made them a namespace and not entered it. */
static inline int64_t time_namespace_lead_ns(void) {
    char own[64] = "";
    char text[256] = "";
    KERNEL_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/time", own, sizeof own - 1);
    KERNEL_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/time_for_children", text, sizeof own - 1);
    for (size_t i = 0; i < sizeof own; i++)
        if (own[i] != text[i]) return 0;
    const long fd = KERNEL_CALL(SYS_openat, AT_FDCWD, "/proc/self/timens_offsets", O_CLOEXEC);
    const long size = KERNEL_CALL(SYS_read, fd, text, sizeof text - 1);
    KERNEL_CALL(SYS_close, fd);
    if (size <= 0) return 0;
    text[size] = '\0';
    /* The first line is "monotonic SECONDS NANOSECONDS", and only the seconds have a sign. */
    const char *at = text;
    while (*at && *at != ' ') at++;
    while (*at == ' ') at++;
    const bool is_negative = *at == '-';
    at += is_negative;
    const int64_t seconds = (int64_t)take_number(&at);
    while (*at == ' ') at++;
    return (is_negative ? -seconds : seconds) * 1000000000 + (int64_t)take_number(&at);
}
