/* Random x86-64 programs that always end, and that know the work of each of their instructions. */
#pragma once

#include "code/isa/code.h"

enum {
    GENERATED_FUNCTIONS = 4,
    FUNCTION_SPACING = 1 << 16, /* so that all of them share an entry of the copies' table */
    GENERATED_CODE_BYTES = GENERATED_FUNCTIONS * FUNCTION_SPACING,
    GENERATED_DATA_BYTES = 512,
    GENERATED_STACK_BYTES = 1024,
    MASK_VECTOR = 15, /* the register whose signs mask AVX2's moves and gathers */
};

typedef struct {
    int64_t instructions, flops, bytes;
} Tally;

/* From the manuals, and not from flopwatch's tables. */
typedef struct {
    Tally fixed;
    uint8_t bytes_each;        /* for each lane that is on, or each repetition */
    uint8_t lanes, lane_bytes; /* of MASK_VECTOR; 0 for a repeated instruction */
} KnownWork;

typedef struct {
    /* The caller sets these. */
    uint8_t *code;
    uint64_t data;   /* within reach of the code. r15 must point at it. */
    int signal;      /* which its system calls send to the thread */
    bool has_avx512; /* whether the processor has it or not */

    Range functions[GENERATED_FUNCTIONS]; /* it starts at the first, and ends at that one's ud2 */
    GHashTable *work;                     /* address -> KnownWork. The caller frees it. */
} Generated;

void generate_program(Generated *program, GRand *random);
