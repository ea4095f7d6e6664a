/* A loop calls the same routine with the same arguments again and again. A Memo recognises such a
   call by its raw arguments, at a fraction of the cost of reading its shape and looking that up. */
#pragma once

#include "inprocess/families/arguments.h"
#include "inprocess/hooks/thread_calls.h"

static inline Memo *memo_for(ThreadCalls *thread, uint64_t return_address) {
    return &thread->memos[(return_address ^ return_address >> 5) % MEMOS];
}

static inline bool memo_read(ThreadCalls *thread, const Memo *memo, const HookFrame *frame,
                             const MemoArgument *argument, uint64_t *value) {
    *value = hook_argument(frame, argument->index);
    if (memo->by_reference) {
        if (!can_read_argument(thread, ((const Hook *)frame->hook)->library, *value, sizeof *value))
            return false;
        __builtin_memcpy(value, (const void *)*value, sizeof *value);
    }
    *value <<= argument->unused_bits;
    return true;
}

static inline bool memo_matches(ThreadCalls *thread, const Memo *memo, const HookFrame *frame) {
    if (memo->hook != frame->hook || memo->return_address != frame->return_address) return false;
    uint64_t value = 0;
    for (const MemoArgument *argument = memo->arguments; argument < memo->arguments + memo->count;
         argument++)
        if (!memo_read(thread, memo, frame, argument, &value) || value != argument->value)
            return false;
    return true;
}

/* Remembers an outermost BLAS call that went to counter `number`. */
static inline void memo_take(ThreadCalls *thread, const Hook *hook, const HookFrame *frame,
                             uint32_t number) {
    Memo *memo = memo_for(thread, frame->return_address);
    *memo = (Memo){.return_address = frame->return_address,
                   .number = number,
                   .by_reference = hook->plan.passing == PASSES_REFERENCES};
    const bool has_layout = !memo->by_reference && hook->family->flags & FAMILY_TAKES_LAYOUT;
    uint8_t index = hook->returns_by_pointer == ANSWER_YES;
    if (has_layout)
        memo->arguments[memo->count++] = (MemoArgument){.index = index++, .unused_bits = 32};
    for (const char *kind = hook->routine->arguments; *kind; kind++) {
        const uint8_t unused_bits = *kind == 'n'         ? (may_be_wide(hook) ? 0 : 32)
                                    : memo->by_reference ? 56
                                                         : 32;
        memo->arguments[memo->count++] =
            (MemoArgument){.index = index++, .unused_bits = unused_bits};
    }
    for (MemoArgument *argument = memo->arguments; argument < memo->arguments + memo->count;
         argument++)
        if (!memo_read(thread, memo, frame, argument, &argument->value)) return;
    memo->hook = hook;
}
