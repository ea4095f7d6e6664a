#include "recorder/loops/discovery.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_ITERATIONS = 16, MAX_FRAME_BYTES = 4096, LONGEST_STEP = 1 << 16 };

bool read_induction(const Induction *induction, const FrameView *view, uint64_t *value) {
    if (!(view->frame.known >> induction->base & 1)) return false;
    *value = view->frame.registers[induction->base];
    StackMemory *memory = &view->stack->memory;
    return !induction->is_in_memory ||
           memory->read(memory, *value + (uint64_t)induction->offset, value);
}

/* Sets the candidate's step if it fits. Either end may be an iteration out. */
static bool fits(Induction *candidate, const FrameView *from, const FrameView *to,
                 int64_t iterations) {
    uint64_t start = 0;
    uint64_t end = 0;
    if (!read_induction(candidate, from, &start) || !read_induction(candidate, to, &end))
        return false;
    const int64_t moved = (int32_t)(end - start);
    const int64_t step = llround((double)moved / (double)iterations);
    /* Among long steps, any number at all would fit one of them. */
    if (!step || llabs(step) > MIN(4 * iterations, LONGEST_STEP) || moved % step != 0 ||
        llabs(moved / step - iterations) > 1)
        return false;
    candidate->step = step;
    return true;
}

/* A slot comes before a register, which other parts of the loop may use for something else. */
Induction discover_induction(const FrameView *from, const FrameView *to, int64_t iterations) {
    const uint64_t sp = from->frame.registers[CPU_SP];
    if (iterations < LEAST_ITERATIONS || sp != to->frame.registers[CPU_SP]) return (Induction){0};
    Induction candidate = {.base = CPU_SP, .bits = 32, .is_in_memory = true};
    const int32_t size = (int32_t)MIN(from->end - sp, MAX_FRAME_BYTES);
    for (candidate.offset = -CPU_RED_ZONE; candidate.offset < size; candidate.offset += 4)
        if ((candidate.offset >= 0 || from->frame.site & to->frame.site & SITE_INTERRUPTED) &&
            fits(&candidate, from, to, iterations))
            return candidate;
    for (candidate = (Induction){.bits = 32}; candidate.base < CPU_REGISTERS; candidate.base++)
        if (fits(&candidate, from, to, iterations)) return candidate;
    return (Induction){0};
}
