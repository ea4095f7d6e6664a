#include "code/unwind/stack_memory.h"

#include <string.h>
#include <unistd.h>

static bool read_copy(StackMemory *memory, uint64_t address, uint64_t *word) {
    const StackCopy *copy = (const StackCopy *)memory;
    if (copy->size < sizeof *word || address - copy->address > copy->size - sizeof *word)
        return false;
    memcpy(word, copy->bytes + (address - copy->address), sizeof *word);
    return true;
}

StackCopy stack_copy(uint64_t address, const void *bytes, size_t size) {
    return (StackCopy){{read_copy}, address, size, bytes};
}

/* Starts a little early: a rule reads the return address, then the registers saved beneath it. */
static void fetch(RemoteStack *stack, uint64_t address) {
    const uint64_t in_page = address % CPU_PAGE;
    const uint64_t start = address - (in_page < CPU_RED_ZONE ? in_page : CPU_RED_ZONE);
    const ssize_t size =
        pread(stack->fd, stack->bytes, sizeof stack->bytes - start % CPU_PAGE, (off_t)start);
    stack->window = stack_copy(start, stack->bytes, size > 0 ? (size_t)size : 0);
    stack->fetches++;
}

static bool read_remote(StackMemory *memory, uint64_t address, uint64_t *word) {
    RemoteStack *stack = (RemoteStack *)memory;
    if (read_copy(&stack->window.memory, address, word)) return true;
    fetch(stack, address);
    return read_copy(&stack->window.memory, address, word);
}

void remote_stack_adopt(RemoteStack *stack, int memory_fd, StackCopy window) {
    stack->memory.read = read_remote;
    stack->fd = memory_fd;
    stack->fetches = 1;
    stack->window = window;
}

void remote_stack_open(RemoteStack *stack, int memory_fd, uint64_t sp) {
    remote_stack_adopt(stack, memory_fd, stack_copy(0, NULL, 0));
    fetch(stack, sp);
    stack->fetches = 1;
}
