/* The socket on which each profiled process hands over its channel. */
#pragma once

#include "abi/channel.h"
#include "base/base.h"

#include <sys/types.h>

/* Returns the socket, or -1. *name is its abstract name, which the caller frees. */
int listener_open(char **name, GError **error);

/* Returns a connection from a process that may be recorded, or -1 if none is waiting. */
int listener_accept(int listener, pid_t *pid);

typedef struct {
    enum { HANDOVER_RECEIVED, HANDOVER_PENDING, HANDOVER_HUNG_UP } state;
    int failure;         /* the errno of why there is no whole channel, or 0 */
    int fds[SENT_COUNT]; /* -1 for any that did not arrive */
} Handover;

Handover listener_receive(int connection);
