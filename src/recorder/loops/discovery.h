/* In a large loop the compiler moves its counter between registers and the stack, so reading the
   code does not find it. But a burst has counted the loop's iterations, and some word of the frame
   has moved by just that many steps. */
#pragma once

#include "code/counting/induction.h"
#include "code/unwind/stack_memory.h"

/* One frame at a sample. */
typedef struct {
    Frame frame;
    uint64_t end; /* its caller's sp */
    StackCopy *stack;
} FrameView;

/* The variable that has moved with a loop's `iterations` between two views of its frame. Its step
   is 0 if there is none, or if the iterations are too few to tell. */
Induction discover_induction(const FrameView *from, const FrameView *to, int64_t iterations);

/* False if the view does not show it. */
bool read_induction(const Induction *induction, const FrameView *view, uint64_t *value);
