/* Reads a thread's files in /proc. Everything here is async-signal-safe. */
#pragma once

#include "base/kernel.h"

#include <fcntl.h>
#include <stdbool.h>

/* `name` starts with a slash, and `name_size` includes its NUL. */
static inline long open_task_file(long tasks, uint32_t tid, const char *name, size_t name_size) {
    enum { DIGITS = 10 };
    char path[DIGITS + sizeof "/schedstat"];
    char *start = path + DIGITS;
    kernel_copy(start, name, name_size);
    for (; tid; tid /= 10) *--start = (char)('0' + tid % 10);
    return KERNEL_CALL(SYS_openat, tasks, start, O_RDONLY | O_CLOEXEC);
}

static inline long open_task_folder(void) {
    return KERNEL_CALL(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
}

static inline void read_text(long fd, char *text, size_t room) {
    const long size = KERNEL_CALL(SYS_pread64, fd, text, room - 1, 0);
    text[size > 0 ? size : 0] = '\0';
}

/* Its state follows the bracket that closes its name. */
static inline bool is_asleep(uint32_t tid) {
    char text[48] = {0};
    const long tasks = open_task_folder();
    const long file = open_task_file(tasks, tid, "/stat", sizeof "/stat");
    read_text(file, text, sizeof text);
    KERNEL_CALL(SYS_close, file);
    KERNEL_CALL(SYS_close, tasks);
    for (size_t i = sizeof text - 2; i-- > 0;)
        if (text[i] == ')') return text[i + 2] == 'S';
    return false;
}
