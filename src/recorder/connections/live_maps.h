/* Keeps an address space up with the maps that a process sends, and with those in /proc. */
#pragma once

#include "abi/channel.h"
#include "code/unwind/address_space.h"

/* Copies the fixed part of a message. False unless it is a sound one of maps. */
bool maps_message_read(const RingMessage *message, MapsMessage *head);

/* `kept_fd` is the process's own /proc/PID/maps, or -1. The caller frees the text. */
GString *live_maps_read(pid_t pid, int kept_fd);

/* Brings `space` as far as is safe for the messages from `cursor` on. `live` must have been read
   first, and may be empty. */
void live_maps_apply(AddressSpace *space, const GString *live, const Ring *ring, uint32_t cursor);
