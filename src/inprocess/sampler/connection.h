/* Finds the recorder and shares a channel with it. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* Reads the recorder's settings. False if the program is not running under `flopwatch run`. */
bool connection_configure(char **environment);
/* Makes a channel for this process and hands it to the recorder. Safe in a forked child. */
bool connection_open(void);
/* Programs that inherit the environment from now on will leave the recorder alone. */
void connection_bar_children(void);
/* Once for each channel. NULL if there is no room. */
Ledger *connection_map_ledger(void);
/* False if the ring is full. Async-signal-safe. */
bool send_message(MessageType type, const void *payload, uint32_t size);
