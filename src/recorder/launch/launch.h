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
} Launched;

typedef struct {
    bool ended, stopped, continued;
    int status; /* as from wait, once it has ended */
} ProgramChange;

/* Returns 0, or the status to exit with. */
int launch(char **command, const char *runtime, const char *channel_setting, Launched *launched,
           GError **error);

/* Handles what has arrived on signal_fd. */
ProgramChange launch_handle_signals(Launched *launched);

/* Lets signals end the recorder again. */
void launch_finish(Launched *launched);
