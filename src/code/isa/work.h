/* The flops and bytes of machine code. Each instruction set implements this. */
#pragma once

#include "code/isa/code.h"
#include "format/format.h"

typedef struct {
    int64_t of[COUNT_KINDS];
} CodeWork;

/* Adds `times` times `more`, which may be negative. Damaged counts wrap around. */
static inline void code_work_add(CodeWork *sum, const CodeWork *more, int64_t times) {
    for (unsigned i = 0; i < COUNT_KINDS; i++)
        sum->of[i] = (int64_t)((uint64_t)sum->of[i] + (uint64_t)more->of[i] * (uint64_t)times);
}

static inline int64_t code_work_flops(const CodeWork *work) {
    return (int64_t)((uint64_t)work->of[COUNT_SINGLE] + (uint64_t)work->of[COUNT_DOUBLE]);
}

static inline int64_t code_work_bytes(const CodeWork *work) {
    return (int64_t)((uint64_t)work->of[COUNT_LOADED] + (uint64_t)work->of[COUNT_STORED]);
}

/* One execution of the instruction at *address, with no lane masked off. Moves past it. */
CodeWork work_of_instruction(const Code *code, uint64_t *address);
