#include "inprocess/sampler/thread_pointer.h"

#include "inprocess/sampler/runtime.h"

#define MARK UINT64_C(0x666c6f7077617463)

static __thread volatile uint64_t mark = MARK;
static uint64_t mark_offset;

void thread_pointer_init(void) {
    mark_offset = (uint64_t)&mark - kernel_thread_pointer();
}

bool has_own_thread_pointer(void) {
    const uint64_t address = kernel_thread_pointer() + mark_offset;
    return address % sizeof mark == 0 && is_readable(address) &&
           *(const volatile uint64_t *)address == MARK;
}
