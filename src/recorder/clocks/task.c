#include "recorder/clocks/task.h"

#include "base/headroom.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PROC_PROXY_PATIENCE_NS = 20000000 };

/* In place of a descriptor. */
enum { CLOSED = -1, NOT_OPEN = -2 };

static void close_file(int *fd) {
    if (*fd >= 0) close(*fd);
    *fd = CLOSED;
}

/* Leaves the file open in *kept, if descriptors are plenty. */
static bool read_text(const Task *task, const char *name, int *kept, char *text, size_t room) {
    int fd = *kept;
    if (fd == NOT_OPEN) {
        char path[64];
        g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", task->pid, task->tid, name);
        fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    const ssize_t size = fd < 0 ? -1 : pread(fd, text, room - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0 && descriptor_is_spare(fd))
        *kept = fd;
    else
        close_file(&fd);
    return size > 0;
}

Task task_open(pid_t pid, pid_t tid) {
    return (Task){pid, tid, NOT_OPEN, NOT_OPEN, NOT_OPEN};
}

void task_close(Task *task) {
    close_file(&task->schedstat_fd);
    close_file(&task->syscall_fd);
    close_file(&task->stat_fd);
}

bool task_read_clocks(Task *task, SchedulerClocks *clocks) {
    char text[80];
    if (!read_text(task, "schedstat", &task->schedstat_fd, text, sizeof text)) return false;
    char *next = text;
    clocks->cpu_ns = g_ascii_strtoull(next, &next, 10);
    clocks->queued_ns = g_ascii_strtoull(next, &next, 10);
    clocks->arrivals = g_ascii_strtoull(next, &next, 10);
    return true;
}

/* "running", or the call's number (-1 outside one), its arguments if any, sp and pc. */
TaskPosition task_parse_position(const char *text) {
    char *next = NULL;
    TaskPosition position = {.state = TASK_BLOCKED, .syscall = g_ascii_strtoll(text, &next, 10)};
    if (next == text) return (TaskPosition){.state = TASK_RUNNING};
    position.first_argument = g_ascii_strtoull(next, NULL, 16);
    while (g_str_has_prefix(next, " 0x")) {
        position.sp = position.pc;
        position.pc = g_ascii_strtoull(next, &next, 16);
    }
    if (!position.sp) position.state = TASK_GONE;
    return position;
}

static TaskPosition ask(ProcProxy *proxy, pid_t tid) {
    const TaskPosition unseen = {.state = TASK_BLOCKED_UNSEEN};
    const uint32_t before = proxy->answered;
    if (!proxy->own_tid || proxy->asked != before) return unseen;
    proxy->tid = (uint32_t)tid;
    proxy->asked = before + 1;
    const struct timespec patience = {0, PROC_PROXY_PATIENCE_NS};
    syscall(SYS_futex, &proxy->asked, FUTEX_WAKE, 1);
    syscall(SYS_futex, &proxy->answered, FUTEX_WAIT, before, &patience);
    if (proxy->answered == before) return unseen;
    char text[sizeof proxy->text + 1] = {0};
    memcpy(text, proxy->text, sizeof proxy->text);
    TaskPosition position = text[0] ? task_parse_position(text) : unseen;
    position.from_proxy = true;
    return position;
}

/* Anyone may read this much. */
static char read_state_letter(Task *task) {
    char text[256];
    const char *after_name =
        read_text(task, "stat", &task->stat_fd, text, sizeof text) ? strrchr(text, ')') : NULL;
    return (char)(after_name && after_name[1] ? after_name[2] : 'X');
}

static TaskPosition read_state(Task *task) {
    const char letter = read_state_letter(task);
    return (TaskPosition){.state = strchr("ZX", letter) ? TASK_GONE
                                   : letter == 'R'      ? TASK_RUNNING
                                                        : TASK_BLOCKED_UNSEEN};
}

bool task_is_stopped(Task *task) {
    return g_ascii_toupper(read_state_letter(task)) == 'T';
}

TaskPosition task_read_position(Task *task, ProcProxy *proxy, bool likely_running) {
    char text[256];
    if (!proxy->own_tid && read_text(task, "syscall", &task->syscall_fd, text, sizeof text))
        return task_parse_position(text);
    close_file(&task->syscall_fd);
    if (likely_running && read_state(task).state == TASK_RUNNING)
        return (TaskPosition){.state = TASK_RUNNING};
    const TaskPosition position = ask(proxy, task->tid);
    return position.state == TASK_BLOCKED_UNSEEN ? read_state(task) : position;
}

bool task_read_name(const Task *task, char name[16]) {
    char text[32];
    int fd = NOT_OPEN;
    const bool found = read_text(task, "comm", &fd, text, sizeof text);
    close_file(&fd);
    if (found) g_strlcpy(name, text, MIN(strlen(text), 16)); /* without its newline */
    return found;
}
