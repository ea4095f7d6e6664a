/* Starts the program as it would have started without us, plus the runtime. */
#pragma once

#include "base/base.h"
#include "recorder/launch/signal_monitor.h"

#include <sys/types.h>

/* The text for LD_PRELOAD, or NULL. The caller frees it. */
char *launch_find_runtime(GError **error);

typedef struct {
    pid_t pid;
    int signal_fd; /* SIGCHLD, the doorbell, and signals meant for the program */
    SignalMonitor monitor;
    bool has_ended;
    int status; /* as from wait, once it has */
} Launched;

typedef struct {
    bool stopped, continued;
} ProgramChange;

/* Returns 0, or the status to exit with. */
int launch(char **command, const char *runtime, const char *channel_setting, Launched *launched,
           GError **error);

/* Handles what has arrived on signal_fd. This and the next two are async-signal-safe. */
ProgramChange launch_handle_signals(Launched *launched);
/* Waits for the children that have changed, whether or not SIGCHLD has been read. */
ProgramChange launch_reap(Launched *launched);
/* As a shell gives it. */
int launch_exit_status(const Launched *launched);

/* Lets signals end the recorder again. */
void launch_finish(Launched *launched);
