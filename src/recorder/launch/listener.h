/* The socket on which each profiled process hands over its channel. */
#pragma once

#include "abi/channel.h"
#include "base/base.h"

#include <sys/types.h>

/* Returns the socket, or -1. *name is its abstract name, which the caller frees. */
int listener_open(char **name, GError **error);

/* Returns a connection from a process that may be recorded, or -1 if none is waiting. */
int listener_accept(int listener, pid_t *pid);

typedef enum { HANDOVER_DONE, HANDOVER_PENDING, HANDOVER_FAILED } Handover;

/* A descriptor that was not sent is -1. */
Handover listener_receive(int connection, int fds[SENT_COUNT]);
