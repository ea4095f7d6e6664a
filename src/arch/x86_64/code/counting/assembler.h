/* The instructions that a counting copy adds to the original's. Each is written along with its
   CopyPoint, so a signal may arrive at any of them. None of them changes a flag, unless the caller
   says that flags are dead, and none touches the program's stack. */
#pragma once

#include "code/counting/copy.h"
#include "code/isa/arithmetic.h"

typedef struct {
    const CopyPlace *place;
    Copy *copy;
    CopyPoint state; /* for the next instruction; POINT_IS_ENTRY lasts for one */
} Assembler;

/* The offset of the next instruction. */
static inline uint32_t here(const Assembler *out) {
    return out->place->offset + out->copy->bytes->len;
}

void emit(Assembler *out, const void *bytes, size_t size);
#define EMIT(out, ...) emit(out, (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

/* `opcode` and a 32-bit displacement. Returns the offset of its end, for set_displacement. */
uint32_t emit_relative(Assembler *out, const char *opcode, uint32_t to);
void set_displacement(Assembler *out, uint32_t end, uint32_t to);
#define OPCODE_JUMP "\xe9"

/* Data, which is never run. */
void emit_word(Assembler *out, uint64_t word);

/* Goes on at an offset that is `remainder` modulo `modulus`, which is at most 64. */
void emit_alignment(Assembler *out, uint32_t modulus, uint32_t remainder);

/* Registers go by DWARF's numbers. */
void emit_save(Assembler *out, unsigned number);
void emit_restore(Assembler *out, unsigned number);
void emit_constant(Assembler *out, unsigned number, uint64_t value);

/* Each of these changes `state` to `after`, but for its saved registers, as the counter changes. */
void emit_increment(Assembler *out, uint32_t counter, bool flags_are_dead, CopyPoint after);
void emit_add_register(Assembler *out, uint32_t counter, unsigned number, bool flags_are_dead,
                       CopyPoint after);

/* Adds the number of lanes that a mask leaves on. */
void emit_add_lanes(Assembler *out, uint32_t counter, Amount amount);

/* Jumps to the pad for the address in rax. rax and rcx must have been saved. */
void emit_look_up(Assembler *out);

/* Starts a pad for `origin`, and sets its offsets in `entry`. */
void emit_pad(Assembler *out, CopyEntry *entry);

/* Puts the state's origin in rax, and jumps to a shared routine. */
void emit_leave(Assembler *out, uint32_t routine);

/* Makes the system call at the state's origin, or stops so that the runtime can look at it. */
void emit_syscall(Assembler *out, uint64_t next);
