/* Nothing in a signal says whether it was sent to us alone, or also to the program: by a terminal,
   to the process group, or to every process of a job. So an idle child, the monitor, shares the
   program's group and job. A signal that reached it has reached the program too. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int socket; /* -1 without a monitor */
} SignalMonitor;

/* The signals to ask about must be blocked, and the process must have one thread. */
SignalMonitor signal_monitor_start(void);

/* Waits a moment for the signal, since a job's processes get theirs one by one. Each is seen once.
 */
bool signal_monitor_saw(SignalMonitor *monitor, int number, pid_t sender);

void signal_monitor_stop(SignalMonitor *monitor);
