/* The two places where the recorder reads a stack: a copy, or the process itself. */
#pragma once

#include "abi/rule.h"

typedef struct {
    StackMemory memory;
    uint64_t address;
    size_t size;
    const uint8_t *bytes;
} StackCopy;

StackCopy stack_copy(uint64_t address, const void *bytes, size_t size);

/* Reads /proc/PID/mem a window at a time. */
typedef struct {
    StackMemory memory;
    int fd;
    unsigned fetches;
    StackCopy window;
    uint8_t bytes[2 * CPU_PAGE];
} RemoteStack;

/* Fetches the first window at once, while the thread is most likely to be holding still. */
void remote_stack_open(RemoteStack *stack, int memory_fd, uint64_t sp);

/* Starts from a first window that was fetched elsewhere. */
void remote_stack_adopt(RemoteStack *stack, int memory_fd, StackCopy window);
