/* Runs a generated program, in its original code or in copies, and can stop at every instruction.
   The copies are made and linked by the recorder's own Copier; this plays the runtime's part. */
#pragma once

#include "generated.h"
#include "recorder/loops/copier.h"

enum { VECTOR_REGISTERS = 16, VECTOR_BYTES = 32 };

/* All that the program can see. Has no padding. */
typedef struct {
    uint64_t flags;
    uint64_t pc, registers[CPU_REGISTERS], rounding_and_exceptions;
    uint8_t vectors[VECTOR_REGISTERS][VECTOR_BYTES];
    uint8_t memory[GENERATED_DATA_BYTES + GENERATED_STACK_BYTES];
} State;

/* What would be known if the thread were taken out of its copy at some instruction. */
typedef struct {
    State state;
    const CopyPoint *point; /* NULL in the original code */
    Tally counted;
} Step;

typedef struct {
    Generated program;
    State first;
    Copier copier;
    CopyThread *thread;
} Stage;

/* There is one at a time. */
Stage *stage_new(uint32_t seed, bool has_avx512);
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

/* Copies from `pc` to the end of its function, if no copy has it, and returns its entry point. */
const CopyPoint *stage_entry(Stage *stage, uint64_t pc);

/* Runs to the end, from `entry` or else in the original code. Appends to `steps` unless it is NULL.
 */
Step stage_run(Stage *stage, const State *from, const CopyPoint *entry, GArray *steps);
