#include "inprocess/memory/nearby.h"

#include "inprocess/sampler/runtime.h"

enum { NEAR_BYTES = INT32_MAX / 4 * 3, TRIES = 1024, STEP = 1 << 20, LOWEST_ADDRESS = 1 << 16 };

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier): glibc's name

/* A program at a fixed address has all of its code and its ordinary data below this. */
static const uint64_t low_end = UINT64_C(1) << 31;

bool is_near(uint64_t start, uint64_t end, uint64_t address) {
    return (end < low_end && address < low_end) ||
           (address < start ? end - address : address - start) < NEAR_BYTES;
}

/* The room above a program is its heap's, so the search goes downwards, or else from as far above
   as will do. But what lies beneath a vDSO may be the stack's. */
static uint64_t hint_for(uint64_t start, size_t size, uint64_t distance) {
    if (start > (uint64_t)__libc_stack_end) return start + distance;
    if (start >= LOWEST_ADDRESS + size + distance) return start - size - distance;
    /* Large arrays may leave no other room. */
    if (start + STEP >= LOWEST_ADDRESS + size + distance) return LOWEST_ADDRESS;
    return (start < low_end ? low_end : start + NEAR_BYTES) - size - distance;
}

void *map_near(uint64_t start, uint64_t end, size_t size) {
    uint64_t hint = 0;
    for (uint64_t i = 1; i <= TRIES; i++) {
        void *got = map_private_at(hint, size);
        if (!got || is_near(start, end, (uint64_t)got)) return got;
        unmap(got, size);
        hint = hint_for(start, size, i * STEP) & -(uint64_t)CPU_PAGE;
    }
    return NULL;
}
