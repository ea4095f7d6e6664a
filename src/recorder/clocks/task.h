/* What /proc shows of one thread, from outside. */
#pragma once

#include "abi/channel.h"

#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 if /proc has nothing on it */
    pid_t tid;
    int schedstat_fd, syscall_fd, stat_fd;
} Task;

typedef struct {
    uint64_t cpu_ns; /* up to a tick old while the thread runs */
    uint64_t queued_ns;
    uint64_t arrivals; /* on a CPU */
} SchedulerClocks;

typedef enum { TASK_RUNNING, TASK_BLOCKED, TASK_BLOCKED_UNSEEN, TASK_GONE } TaskState;

enum { NO_SYSCALL = -1 };

typedef struct {
    TaskState state;
    long syscall; /* these three with TASK_BLOCKED */
    uint64_t sp, pc;
    uint64_t first_argument; /* of the system call */
    bool from_proxy;         /* which then holds the top of the stack */
} TaskPosition;

Task task_open(pid_t pid, pid_t tid);
void task_close(Task *task);

/* False once the thread has gone. */
bool task_read_clocks(Task *task, SchedulerClocks *clocks);

/* Asks `proxy` if the process has one. That is slow, so it is spared for a thread that is
   `likely_running` and turns out to be. */
TaskPosition task_read_position(Task *task, ProcProxy *proxy, bool likely_running);

/* Parses the text of /proc/PID/task/TID/syscall. */
TaskPosition task_parse_position(const char *text);

bool task_read_name(const Task *task, char name[16]);

/* By a signal or a debugger. */
bool task_is_stopped(Task *task);
