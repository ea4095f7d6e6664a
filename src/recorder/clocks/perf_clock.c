#include "recorder/clocks/perf_clock.h"

#include "abi/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_clock_open(pid_t tid, uint64_t period_ns, bool survives_exec) {
    /* After an exec the signal would be fatal until the new program's runtime claims it. */
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = period_ns,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    /* Older headers have no name for it. The flags follow `read_format`. */
    enum { REMOVE_ON_EXEC_BIT = 36 };
    uint8_t *flags = (uint8_t *)&attributes + offsetof(struct perf_event_attr, read_format) +
                     sizeof attributes.read_format;
    if (!survives_exec) flags[REMOVE_ON_EXEC_BIT / 8] |= 1 << REMOVE_ON_EXEC_BIT % 8;
    const int fd =
        (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    const struct f_owner_ex owner = {F_OWNER_TID, tid};
    if (fd < 0 || (fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, SAMPLE_SIGNAL) == 0 &&
                   fcntl(fd, F_SETFL, O_ASYNC) == 0))
        return fd;
    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool perf_clock_survives_exec(void) {
    const int fd = perf_clock_open(getpid(), UINT32_MAX, false);
    if (fd >= 0) close(fd);
    return fd < 0 && errno == EINVAL;
}

bool perf_clock_start(int fd) {
    return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

void perf_clock_set_period(int fd, uint64_t period_ns) {
    ioctl(fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

uint64_t perf_clock_draw_period(uint64_t mean_ns) {
    return (uint64_t)((double)mean_ns * g_random_double_range(0.6, 1.4));
}

bool perf_clock_has_signal_room(void) {
    enum { LEAST_ROOM = 1024 };
    g_autofree char *status = NULL;
    g_file_get_contents("/proc/self/status", &status, NULL, NULL);
    char *next = status ? strstr(status, "\nSigQ:") : NULL;
    if (!next) return true;
    const uint64_t pending = g_ascii_strtoull(next + strlen("\nSigQ:"), &next, 10);
    return pending + LEAST_ROOM <= g_ascii_strtoull(next + 1, NULL, 10);
}

char *perf_clock_explain(int cause) {
    if (cause == EAGAIN) return g_strdup("perf events need a higher `ulimit -i`");
    if (cause == EMFILE) return g_strdup("perf events need a higher `ulimit -Hn`");
    if (cause == ENOEXEC)
        return g_strdup("in a static or Go program, perf events need Linux 5.13 or later");
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        return g_strdup(
            "perf events are denied (they need kernel.perf_event_paranoid at 2 or less, "
            "and a container that allows perf_event_open)");
    return g_strdup_printf("perf events failed (%s)", g_strerror(cause));
}
