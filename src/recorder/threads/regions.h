/* Copies the program's ledger of regions into the recording. */
#pragma once

#include "recorder/threads/threads.h"

/* Of the ledger in a channel's file, for regions_open. NULL on failure. */
void *regions_map_first_page(int fd);
void regions_open(Process *process, void *first_page);
void regions_close(Process *process);
/* Defines a node of the ledger, and returns its id; or 0. */
uint64_t regions_id(Process *process, uint32_t node);
uint64_t regions_of_blocked(Process *process, const Thread *thread);
void regions_drain(Process *process);
void regions_flush(Process *process, bool is_last);
