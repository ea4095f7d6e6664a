/* Tells the recorder where code is mapped. It reads samples late, and by then another library may
   lie at the same address, so each change goes through the ring, in order with them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These return false if the recorder was not told. They call nothing in libc. */
bool maps_send(void);
/* The kernel lists mappings upwards and places new ones downwards, so for a new library this is
   quick however many there are. */
bool maps_send_below(uint64_t end);
/* There is no more code in this range. An empty one only says that some may be about to go. */
bool maps_send_unmapped(uint64_t start, uint64_t end);
