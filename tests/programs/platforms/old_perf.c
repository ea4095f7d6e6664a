/* Preloaded into the recorder: perf_event_open as before Linux 5.13, which had no remove_on_exec.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_perf_event_open && ((const struct perf_event_attr *)a)->remove_on_exec) {
        errno = EINVAL;
        return -1;
    }
    __typeof__(syscall) *real = dlsym(RTLD_NEXT, "syscall");
    return real(number, a, b, c, d, e, f);
}
