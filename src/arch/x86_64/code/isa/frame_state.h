/* Runs instructions on symbolic values, far enough to follow sp and the saved registers. It assumes
   the calling convention, and that a store to an unknown address hits no saved register. */
#pragma once

#include "code/isa/decode.h"

enum {
    ORIGIN_UNKNOWN,
    ORIGIN_CONSTANT,
    ORIGIN_RETURN_ADDRESS,
    ORIGIN_REGISTER, /* plus a register's number: what it held at the start */
    ORIGIN_SP = ORIGIN_REGISTER + RSP,
    ORIGIN_SYMBOL = ORIGIN_REGISTER + CPU_REGISTERS, /* and up: named by the caller */
};

/* origin + offset */
typedef struct {
    uint32_t origin;
    int32_t offset;
} Value;

typedef struct {
    Value address;
    Value content;
} Slot;

/* symbol = (starting sp + offset) rounded down to a multiple of `bytes` */
typedef struct {
    uint32_t symbol;
    int32_t offset;
    uint32_t bytes;
} Alignment;

enum { MAX_SLOTS = 20 };

typedef struct {
    Value registers[CPU_REGISTERS];
    Slot slots[MAX_SLOTS]; /* the stack words worth remembering */
    unsigned slot_count;
    Alignment alignment;    /* the latest */
    Value compared_with_sp; /* if the last instruction was such a comparison */
    bool names_loads;       /* a load from an unremembered word gives a symbol */
} FrameState;

static inline bool value_equal(Value a, Value b) {
    return a.origin == b.origin && a.offset == b.offset;
}

static inline Value value_at_start(unsigned number) {
    return (Value){ORIGIN_REGISTER + number, 0};
}

/* Starts with sp and the preserved registers known, and the others too if `all_known`. */
FrameState frame_state_start(bool all_known);

/* What a remembered word holds; unknown otherwise. */
Value frame_state_peek(const FrameState *state, Value address);

/* `symbol` names the instruction's result if that cannot be expressed but may matter, such as an
   aligned sp. If the symbol was given to a loaded word, returns that word's address. */
Value frame_state_execute(FrameState *state, const Instruction *instruction, uint32_t symbol);

/* Adds what is known once a branch has gone one way: a stack-probing loop ends when sp equals its
   goal. Call it in place of frame_state_execute. */
void frame_state_branch(FrameState *state, const Instruction *branch, bool taken);

/* Keeps what holds on both paths; unlike sps become `symbol`. Returns whether `state` changed. */
bool frame_state_meet(FrameState *state, const FrameState *other, uint32_t symbol);
