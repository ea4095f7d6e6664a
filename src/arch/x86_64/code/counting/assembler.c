#include "code/counting/assembler.h"

#include "code/counting/registers.h"

#include <string.h>

enum { GS = 0x65, REX_W = 0x48, LOAD = 0x8b, STORE = 0x89, ADD_TO = 0x01, INCREMENT = 0xff };
enum { JUMP_IF_RCX_IS_ZERO = 0xe3, LONGEST_NOP = 10 };

#define FIELD(name) ((uint32_t)offsetof(CopyThread, name))
#define BYTES_32(value)                                                                            \
    (uint8_t)(value), (uint8_t)((value) >> 8), (uint8_t)((value) >> 16), (uint8_t)((value) >> 24)

Copy copy_new(void) {
    return (Copy){g_byte_array_new(), ARRAY_OF(CopyPoint), ARRAY_OF(CounterMeaning),
                  ARRAY_OF(CopyEntry), ARRAY_OF(CopyExit)};
}

void copy_clear(Copy *copy) {
    g_byte_array_unref(copy->bytes);
    GArray *arrays[] = {copy->points, copy->counters, copy->entries, copy->exits};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) g_array_unref(arrays[i]);
}

void emit(Assembler *out, const void *bytes, size_t size) {
    out->state.offset = here(out);
    g_array_append_val(out->copy->points, out->state);
    out->state.flags &= (uint8_t)~POINT_IS_ENTRY;
    g_byte_array_append(out->copy->bytes, bytes, (unsigned)size);
}

void set_displacement(Assembler *out, uint32_t end, uint32_t to) {
    const uint32_t displacement = to - end;
    memcpy(out->copy->bytes->data + (end - out->place->offset) - 4, &displacement, 4);
}

uint32_t emit_relative(Assembler *out, const char *opcode, uint32_t to) {
    emit(out, opcode, strlen(opcode));
    g_byte_array_append(out->copy->bytes, (const uint8_t[4]){0}, 4);
    set_displacement(out, here(out), to);
    return here(out);
}

void copy_link(uint8_t *code, const CopyExit *exit, uint32_t to) {
    atomic_store((_Atomic uint32_t *)(code + exit->site), to - (exit->site + 4));
}

void emit_word(Assembler *out, uint64_t word) {
    g_byte_array_append(out->copy->bytes, (const uint8_t *)&word, sizeof word);
}

/* Returns the offset of its end, for land_here. */
static uint32_t emit_short(Assembler *out, uint8_t opcode) {
    EMIT(out, opcode, 0);
    return here(out);
}

static void land_here(Assembler *out, uint32_t end) {
    out->copy->bytes->data[end - out->place->offset - 1] = (uint8_t)(here(out) - end);
}

void emit_alignment(Assembler *out, uint32_t modulus, uint32_t remainder) {
    static const char *const nops[LONGEST_NOP] = {"\x90",
                                                  "\x66\x90",
                                                  "\x0f\x1f\x00",
                                                  "\x0f\x1f\x40\x00",
                                                  "\x0f\x1f\x44\x00\x00",
                                                  "\x66\x0f\x1f\x44\x00\x00",
                                                  "\x0f\x1f\x80\0\0\0\0",
                                                  "\x0f\x1f\x84\0\0\0\0\0",
                                                  "\x66\x0f\x1f\x84\0\0\0\0\0",
                                                  "\x66\x2e\x0f\x1f\x84\0\0\0\0\0"};
    for (uint32_t gap = 0; (gap = (remainder - here(out)) % modulus) > 0;)
        emit(out, nops[MIN(gap, LONGEST_NOP) - 1], MIN(gap, LONGEST_NOP));
}

/* An operation between a 64-bit register, as instructions number it, and a field of CopyThread. */
static void emit_on_field(Assembler *out, uint8_t opcode, unsigned code, uint32_t field) {
    EMIT(out, GS, (uint8_t)(REX_W | code >> 3 << 2), opcode, (uint8_t)((code & 7) << 3 | 4), 0x25,
         BYTES_32(field));
}

static uint32_t counter_field(uint32_t counter) {
    return FIELD(counters) + 8 * counter;
}

void emit_save(Assembler *out, unsigned number) {
    emit_on_field(out, STORE, encoded_register(number), FIELD(saved) + 8 * number);
    out->state.saved |= (uint16_t)(1U << number);
}

void emit_restore(Assembler *out, unsigned number) {
    emit_on_field(out, LOAD, encoded_register(number), FIELD(saved) + 8 * number);
    out->state.saved &= (uint16_t) ~(1U << number);
}

void emit_constant(Assembler *out, unsigned number, uint64_t value) {
    EMIT(out, REX_W, (uint8_t)(0xb8 | encoded_register(number)), BYTES_32(value),
         BYTES_32(value >> 32));
}

static void become(Assembler *out, CopyPoint after) {
    after.saved = out->state.saved;
    after.flags &= (uint8_t)~POINT_IS_ENTRY;
    out->state = after;
}

void emit_increment(Assembler *out, uint32_t counter, bool flags_are_dead, CopyPoint after) {
    if (flags_are_dead) {
        emit_on_field(out, INCREMENT, 0, counter_field(counter));
        become(out, after);
        return;
    }
    emit_save(out, RAX);
    emit_on_field(out, LOAD, 0, counter_field(counter));
    EMIT(out, REX_W, 0x8d, 0x40, 1); /* lea rax, [rax + 1] */
    emit_on_field(out, STORE, 0, counter_field(counter));
    become(out, after);
    emit_restore(out, RAX);
}

/* Adds a register to a counter by way of `scratch`, which must have been saved. */
static void emit_sum(Assembler *out, uint32_t counter, unsigned number, unsigned scratch) {
    const unsigned added = encoded_register(number);
    const unsigned sum = encoded_register(scratch);
    emit_on_field(out, LOAD, sum, counter_field(counter));
    EMIT(out, (uint8_t)(REX_W | added >> 3 << 1), 0x8d, (uint8_t)(sum << 3 | 4),
         (uint8_t)((added & 7) << 3 | sum)); /* lea sum, [sum + added] */
    emit_on_field(out, STORE, sum, counter_field(counter));
}

void emit_add_register(Assembler *out, uint32_t counter, unsigned number, bool flags_are_dead,
                       CopyPoint after) {
    if (flags_are_dead) {
        emit_on_field(out, ADD_TO, encoded_register(number), counter_field(counter));
        become(out, after);
        return;
    }
    const unsigned scratch = number == RAX ? RCX : RAX;
    emit_save(out, scratch);
    emit_sum(out, counter, number, scratch);
    become(out, after);
    emit_restore(out, scratch);
}

static void emit_mask_to_rax(Assembler *out, Amount amount) {
    const unsigned source = (uint8_t)ZydisRegisterGetId(amount.source);
    /* Only a processor with kmovq and rorx has instructions with so many lanes. */
    if (amount.kind == AMOUNT_BY_MASK && amount.lanes > 16) {
        EMIT(out, 0xc4, 0xe1, 0xfb, 0x93, (uint8_t)(0xc0 | source)); /* kmovq */
        return;
    }
    if (amount.kind == AMOUNT_BY_MASK) {
        EMIT(out, 0xc5, 0xf8, 0x93, (uint8_t)(0xc0 | source)); /* kmovw */
        return;
    }
    const bool is_wide = ZydisRegisterGetClass(amount.source) == ZYDIS_REGCLASS_YMM;
    EMIT(out, 0xc4, source < 8 ? 0xe1 : 0xc1,
         (uint8_t)(0x78 | is_wide << 2 | (amount.element_bits == 64)), 0x50,
         (uint8_t)(0xc0 | (source & 7))); /* vmovmskps or vmovmskpd */
}

/* Adds to rcx the bits that are set in rax's bytes from the second on. */
static void emit_count_wide_mask(Assembler *out, uint32_t table, unsigned bytes) {
    emit_save(out, RDX);
    for (unsigned i = 1; i < bytes; i++) {
        EMIT(out, 0xc4, 0xe3, 0xfb, 0xf0, 0xc0, 8);       /* rorx rax, rax, 8 */
        EMIT(out, 0x0f, 0xb6, 0xd0);                      /* movzx edx, al */
        EMIT(out, GS, 0x0f, 0xb6, 0x92, BYTES_32(table)); /* movzx edx, byte gs:[rdx + table] */
        EMIT(out, 0x8d, 0x0c, 0x11);                      /* lea ecx, [rcx + rdx] */
    }
    emit_restore(out, RDX);
}

void emit_add_lanes(Assembler *out, uint32_t counter, Amount amount) {
    /* popcnt would change flags, so the bits are counted by table. */
    const uint32_t table = FIELD(bit_counts) + 256 * g_bit_nth_msf(MIN(amount.lanes, 8), -1);
    emit_save(out, RAX);
    emit_save(out, RCX);
    emit_mask_to_rax(out, amount);
    EMIT(out, 0x0f, 0xb6, 0xc8);                      /* movzx ecx, al */
    EMIT(out, GS, 0x0f, 0xb6, 0x89, BYTES_32(table)); /* movzx ecx, byte gs:[rcx + table] */
    if (amount.lanes > 16) {
        emit_count_wide_mask(out, table, amount.lanes / 8);
    } else if (amount.lanes > 8) {
        EMIT(out, 0x0f, 0xb6, 0xc4);                      /* movzx eax, ah */
        EMIT(out, GS, 0x0f, 0xb6, 0x80, BYTES_32(table)); /* movzx eax, byte gs:[rax + table] */
        EMIT(out, 0x8d, 0x0c, 0x01);                      /* lea ecx, [rcx + rax] */
    }
    emit_sum(out, counter, RCX, RAX);
    emit_restore(out, RCX);
    emit_restore(out, RAX);
}

void emit_look_up(Assembler *out) {
    emit_constant(out, RCX, out->place->table / 8);
    EMIT(out, 0x66, STORE, 0xc1);            /* mov cx, ax */
    EMIT(out, 0xff, 0x24, 0xcd, 0, 0, 0, 0); /* jmp [8 * rcx] */
}

void emit_pad(Assembler *out, CopyEntry *entry) {
    const CopyPoint arrived = out->state;
    entry->pad = here(out);
    out->state = (CopyPoint){.flags = POINT_IN_TRANSIT, .saved = 1 << RAX | 1 << RCX};
    emit_constant(out, RCX, -entry->origin);
    EMIT(out, REX_W, 0x8d, 0x0c, 0x01); /* lea rcx, [rcx + rax] */
    const uint32_t matches = emit_short(out, JUMP_IF_RCX_IS_ZERO);
    EMIT(out, 0xff, 0x25, 0, 0, 0, 0); /* jmp [rip] */
    entry->chain = here(out);
    emit_word(out, 0);
    land_here(out, matches);
    become(out, arrived);
    emit_restore(out, RCX);
    emit_restore(out, RAX);
}

void emit_leave(Assembler *out, uint32_t routine) {
    emit_save(out, RAX);
    emit_constant(out, RAX, out->state.origin);
    emit_relative(out, OPCODE_JUMP, routine);
}

void emit_syscall(Assembler *out, uint64_t next) {
    emit_save(out, RCX);
    EMIT(out, 0x0f, 0xb6, 0xc8); /* movzx ecx, al */
    EMIT(out, GS, 0x0f, 0xb6, 0x89, BYTES_32(FIELD(is_checked_syscall)));
    const uint32_t is_plain = emit_short(out, JUMP_IF_RCX_IS_ZERO);
    emit_restore(out, RCX);
    emit_leave(out, out->place->stops[STOP_SYSCALL]);
    land_here(out, is_plain);
    out->state.saved = 1 << RCX;
    out->state.flags |= POINT_AT_SYSCALL;
    EMIT(out, 0x0f, 0x05);
    out->state = (CopyPoint){.origin = next, .flags = POINT_AFTER_SYSCALL};
    emit_constant(out, RCX, next);
    out->state.flags = 0;
}

/* Signals the thread itself, so that the handler has all its registers and a stack of its own. If
   the signal is blocked, the thread simply goes on in the original code. */
static void emit_stop(Assembler *out, CopyStop kind) {
    static const uint8_t borrowed[] = {RDI, RSI, RDX, R10, R11};
    const uint32_t arguments[] = {FIELD(pid), FIELD(tid), FIELD(signal), FIELD(info)};
    emit_on_field(out, STORE, 0, FIELD(target));
    out->state.origin = kind;
    out->state.flags = POINT_STOPPING;
    for (size_t i = 0; i < sizeof borrowed; i++) emit_save(out, borrowed[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
        emit_on_field(out, LOAD, encoded_register(borrowed[i]), arguments[i]);
    emit_constant(out, RAX, SYS_rt_tgsigqueueinfo);
    EMIT(out, 0x0f, 0x05);
    emit_on_field(out, STORE, encoded_register(RCX), FIELD(has_stopped)); /* which is not 0 */
    for (unsigned number = 0; number < CPU_REGISTERS; number++)
        if (out->state.saved >> number & 1) emit_restore(out, number);
    EMIT(out, GS, 0xff, 0x24, 0x25, BYTES_32(FIELD(target))); /* jmp gs:[target] */
}

void copy_shared_routines(CopyPlace *place, Copy *copy) {
    const CopyPoint in_transit = {.flags = POINT_IN_TRANSIT, .saved = 1 << RAX};
    Assembler out = {place, copy, in_transit};
    place->look_up = here(&out);
    emit_save(&out, RCX);
    emit_look_up(&out);
    for (CopyStop kind = 0; kind < STOP_KINDS; kind++) {
        place->stops[kind] = here(&out);
        out.state = in_transit;
        if (kind == STOP_NOT_COPIED) /* it is reached through the table */
            out.state.saved |= 1 << RCX;
        else
            emit_save(&out, RCX);
        emit_stop(&out, kind);
    }
}
