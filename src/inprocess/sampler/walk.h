/* Walks the interrupted stack with cached rules, and leaves to the recorder what they do not cover:
   as a copy if the rest is small, else by holding still. Everything here is async-signal-safe. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* Sends `sample` with the thread's stack from `first`. False if the ring is full. */
bool walk_and_send(MessageType type, const SampleMessage *sample, const Frame *first,
                   uint64_t stack_top);

/* How often the calling thread has blocked to wait for the recorder. */
uint64_t walk_count_holds(void);

/* Waits, for a while at most, until the recorder has read the ring up to `end`. */
void walk_hold_until_read(uint32_t end);

/* Once the channel is closed: wakes the threads that wait for the recorder. After that, a thread
   that sleeps does so for the program. */
void walk_end_holds(void);
