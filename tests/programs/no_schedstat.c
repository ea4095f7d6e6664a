/* Preloaded, it makes /proc seem to be that of a kernel built without CONFIG_SCHED_INFO. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, ...);

int open(const char *path, int flags, ...) {
    enum { CURRENT_FOLDER = -100 };
    va_list rest;
    va_start(rest, flags);
    const int mode = va_arg(rest, int);
    va_end(rest);
    if (!strstr(path, "/schedstat"))
        return (int)syscall(SYS_openat, CURRENT_FOLDER, path, flags, mode);
    errno = ENOENT;
    return -1;
}
