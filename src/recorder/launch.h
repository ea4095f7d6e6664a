/* Starts the program as it would have started without us, plus the runtime. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* The text for LD_PRELOAD, or NULL. The caller frees it. */
char *launch_find_runtime(GError **error);

typedef struct {
    pid_t pid;
    int signal_fd; /* SIGCHLD, the doorbell, and signals meant for the program */
} Launched;

/* Returns 0, or the status to exit with. */
int launch(char **command, const char *runtime, const char *channel_setting, Launched *launched,
           GError **error);

/* Handles what has arrived on signal_fd. Returns true, and its wait status, once the program has
   ended. */
bool launch_handle_signals(const Launched *launched, int *status);

/* Lets signals end the recorder again. */
void launch_finish(const Launched *launched);
