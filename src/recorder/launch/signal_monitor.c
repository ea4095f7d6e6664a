#include "recorder/launch/signal_monitor.h"

#include "base/descriptors.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_NS = 50000000, PATIENCE_S = 2 };

/* If the monitor kept our name, `pkill flopwatch` would reach it too, and so look like a signal to
   the whole job. */
static void drop_our_name(void) {
    static const char name[] = "fw-witness";
    g_autofree char *words = NULL;
    size_t size = 0;
    prctl(PR_SET_NAME, name, 0, 0, 0);
    if (!g_file_get_contents("/proc/self/cmdline", &words, &size, NULL) ||
        strcmp(words, program_invocation_name) != 0)
        return;
    memset(program_invocation_name, 0, size);
    g_strlcpy(program_invocation_name, name, size);
}

/* Answers each signal's number with its sender, or -1, until the recorder has gone. */
static void serve(int socket) {
    drop_our_name();
    dup2(socket, STDIN_FILENO);
    socket = STDIN_FILENO;
    close_descriptors_from(1);
    for (int number = 0; recv(socket, &number, sizeof number, 0) == sizeof number;) {
        sigset_t asked;
        siginfo_t info;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        const pid_t sender =
            sigtimedwait(&asked, &info, &(struct timespec){0, GRACE_NS}) < 0 ? -1 : info.si_pid;
        send(socket, &sender, sizeof sender, MSG_NOSIGNAL);
    }
    _exit(0);
}

SignalMonitor signal_monitor_start(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (SignalMonitor){-1, -1};
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    const struct timeval patience = {PATIENCE_S, 0};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return (SignalMonitor){pid, ends[0]};
}

bool signal_monitor_saw(SignalMonitor *monitor, int number, pid_t sender) {
    pid_t seen = -1;
    ssize_t size = send(monitor->socket, &number, sizeof number, MSG_NOSIGNAL);
    while (size > 0 && (size = recv(monitor->socket, &seen, sizeof seen, 0)) < 0 && errno == EINTR)
        size = 1; /* we were stopped and continued */
    if (size <= 0) signal_monitor_stop(monitor);
    return size > 0 && seen == sender;
}

void signal_monitor_stop(SignalMonitor *monitor) {
    if (monitor->socket >= 0) close(monitor->socket);
    if (monitor->pid > 0 && kill(monitor->pid, SIGKILL) == 0) waitpid(monitor->pid, NULL, 0);
    *monitor = (SignalMonitor){-1, -1};
}
