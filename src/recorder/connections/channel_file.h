/* The recorder's view of the file that a process shares with it. */
#pragma once

#include "abi/channel.h"

/* NULL on failure, with errno EPROTO if it is not a channel of this build. */
Channel *channel_file_map(int fd);

/* Tells the program to stop sampling, and wakes whatever waits for us. Async-signal-safe. */
void channel_release(Channel *channel);
/* The same for a channel that there is no room to map. */
void channel_file_release(int fd);
