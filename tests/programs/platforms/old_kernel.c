/* Preloaded into the recorder: the release of RHEL 8's kernel, and perf_event_open as before
   Linux 5.13, which had no remove_on_exec. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_perf_event_open && ((const struct perf_event_attr *)a)->remove_on_exec) {
        errno = EINVAL;
        return -1;
    }
    __typeof__(syscall) *real = dlsym(RTLD_NEXT, "syscall");
    return real(number, a, b, c, d, e, f);
}

int uname(struct utsname *name) {
    static const char release[] = "4.18.0-553.el8_10.x86_64";
    __typeof__(uname) *real = dlsym(RTLD_NEXT, "uname");
    const int result = real(name);
    memcpy(name->release, release, sizeof release);
    return result;
}
