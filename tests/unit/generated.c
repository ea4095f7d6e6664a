#include "generated.h"

#include "assembled.h"
#include "code/counting/registers.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FULL_FUNCTION_BYTES = 700, DEEPEST = 3, ALWAYS = -1, POINTER_SLOT = 120 };
enum { ADD = 0, SUB = 5, CMP = 7, IF_NOT_ZERO = 5 }; /* as instructions number them */

typedef struct {
    Generated *program;
    GRand *random;
    uint8_t *at;
    unsigned function;
    unsigned kept; /* a bit for each register that must not change */
} Writer;

typedef struct {
    Code code;
    KnownWork work;
} Piece;

#define PIECE(text, flops, bytes) ((Piece){ASSEMBLED(text), {.fixed = {1, flops, bytes}}})
#define VARYING(text, ...) ((Piece){ASSEMBLED(text), {{1, 0, 0}, __VA_ARGS__}})
#define PICK(writer, array) (array)[below(writer, G_N_ELEMENTS(array))]
#define BYTES_32(value)                                                                            \
    (uint8_t)(value), (uint8_t)((value) >> 8), (uint8_t)((value) >> 16), (uint8_t)((value) >> 24)
/* An instruction without flops, which moves so many bytes. */
#define PUT(writer, moved, ...)                                                                    \
    put(writer, (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}),                  \
        (KnownWork){.fixed = {1, 0, moved}})

static unsigned below(const Writer *writer, size_t limit) {
    return (unsigned)g_rand_int_range(writer->random, 0, (gint32)limit);
}

static uint64_t any_number(const Writer *writer) {
    const uint64_t high = g_rand_int(writer->random);
    return high << 32 | g_rand_int(writer->random);
}

static void put(Writer *writer, const uint8_t *bytes, size_t size, KnownWork work) {
    g_hash_table_insert(writer->program->work, writer->at, copy_of(&work, sizeof work));
    writer->at = mempcpy(writer->at, bytes, size);
}

static void aim(uint8_t *end, const uint8_t *target) {
    memcpy(end - 4, &(int32_t){(int32_t)(target - end)}, 4);
}

/* Leaves out one that writes a kept register. An operand at N(%rip) is put at N in the data. */
static void put_piece(Writer *writer, Piece piece) {
    Instruction instruction;
    g_assert_true(decode(&piece.code, ASSEMBLED_AT, &instruction));
    for (unsigned i = 0; i < instruction.info.operand_count; i++) {
        const int number = operand_register(&instruction.operands[i]);
        if (number != NO_REGISTER && number != RSP && is_written(&instruction.operands[i]) &&
            writer->kept >> number & 1)
            return;
    }
    uint8_t *displacement = writer->at + instruction.info.raw.disp.offset;
    put(writer, piece.code.bytes, instruction.info.length, piece.work);
    if (!rip_relative_address(&instruction)) return;
    const uint64_t target = writer->program->data + instruction.info.raw.disp.value;
    memcpy(displacement, &(uint32_t){(uint32_t)(target - (uint64_t)writer->at)}, 4);
}

static unsigned free_register(const Writer *writer) {
    unsigned number = RSP;
    /* Copies borrow rax and rcx, so those matter most. */
    while (writer->kept >> number & 1) number = below(writer, below(writer, 2) ? RCX + 1 : R15);
    return number;
}

static uint8_t rex(bool is_wide, unsigned reg, unsigned rm) {
    return (uint8_t)((is_wide ? 0x48 : 0x40) | reg >> 3 << 2 | rm >> 3);
}

static uint8_t modrm(unsigned mode, unsigned reg, unsigned rm) {
    return (uint8_t)(mode << 6 | (reg & 7) << 3 | (rm & 7));
}

static void put_constant(Writer *writer, unsigned number, uint64_t value) {
    const unsigned code = encoded_register(number);
    PUT(writer, 0, rex(true, 0, code), 0xb8 | (code & 7), BYTES_32(value), BYTES_32(value >> 32));
}

static void put_with_constant(Writer *writer, unsigned operation, bool is_wide, unsigned number,
                              uint32_t value) {
    const unsigned code = encoded_register(number);
    PUT(writer, 0, rex(is_wide, 0, code), 0x81, modrm(3, operation, code), BYTES_32(value));
}

/* One of add, or, adc, sbb, and, sub, xor and cmp; or a conditional move. */
static void put_integer(Writer *writer) {
    const unsigned to = encoded_register(free_register(writer));
    const unsigned from = below(writer, CPU_REGISTERS);
    const uint8_t prefix = rex(below(writer, 2), to, from);
    if (below(writer, 4))
        PUT(writer, 0, prefix, (uint8_t)(below(writer, 8) << 3 | 3), modrm(3, to, from));
    else
        PUT(writer, 0, prefix, 0x0f, (uint8_t)(0x40 | below(writer, 16)), modrm(3, to, from));
}

static Piece flag_piece(const Writer *writer) {
    const Piece pieces[] = {PIECE("adc 8(%r15), %rax", 0, 8),
                            PIECE("adc %rdx, 16(%r15)", 0, 16),
                            PIECE("sbb %ecx, 24(%r15)", 0, 8),
                            PIECE("adcq $3, 32(%rip)", 0, 16),
                            PIECE("inc %rbx", 0, 0),
                            PIECE("decl 40(%r15)", 0, 8),
                            PIECE("neg %rsi", 0, 0),
                            PIECE("test %edi, %eax", 0, 0),
                            PIECE("cmc", 0, 0),
                            PIECE("stc", 0, 0),
                            PIECE("lahf", 0, 0),
                            PIECE("sahf", 0, 0),
                            PIECE("rcl $1, %rdx", 0, 0),
                            PIECE("shl %cl, %r8", 0, 0),
                            PIECE("shl $0, %r9", 0, 0),
                            PIECE("ror $1, %r10", 0, 0),
                            PIECE("seto 48(%r15)", 0, 1),
                            PIECE("setp 49(%rip)", 0, 1),
                            PIECE("setle 50(%r15)", 0, 1),
                            PIECE("setz -9(%rsp)", 0, 1),
                            PIECE("cmpb $7, 51(%rip)", 0, 1),
                            PIECE("ucomisd %xmm1, %xmm2", 0, 0),
                            PIECE("cmpxchg %rdx, %rbx", 0, 0),
                            PIECE("lock xadd %rdi, 56(%r15)", 0, 16)};
    return PICK(writer, pieces);
}

static Piece move_piece(const Writer *writer) {
    const Piece pieces[] = {
        PIECE("mov %rax, -8(%rsp)", 0, 8),        PIECE("mov -8(%rsp), %rcx", 0, 8),
        PIECE("movups %xmm3, -128(%rsp)", 0, 16), PIECE("mov -124(%rsp), %edx", 0, 4),
        PIECE("mov 64(%rip), %r11", 0, 8),        PIECE("movl $0x12345678, 72(%rip)", 0, 4),
        PIECE("movw $0x1234, 76(%rip)", 0, 2),    PIECE("lea 80(%rip), %rbp", 0, 0),
        PIECE("lea 5(%rax,%rcx,4), %r12", 0, 0),  PIECE("xchg %rax, %rcx", 0, 0),
        PIECE("nopw 0(%rax,%rax)", 0, 0),         PIECE("prefetcht0 64(%rip)", 0, 0),
        PIECE("movq %xmm2, %r13", 0, 0),          PIECE("cvtsi2sd %eax, %xmm4", 0, 0),
        PIECE("mov %fs:0, %r14", 0, 8),           PIECE("pshufd $27, 128(%rip), %xmm5", 0, 16)};
    return PICK(writer, pieces);
}

static Piece sse_piece(const Writer *writer) {
    const Piece pieces[] = {
        PIECE("addsd %xmm4, %xmm0", 1, 0),        PIECE("mulsd 136(%r15), %xmm1", 1, 8),
        PIECE("subps 144(%rip), %xmm2", 4, 16),   PIECE("divpd %xmm5, %xmm3", 2, 0),
        PIECE("sqrtss 160(%rip), %xmm6", 1, 4),   PIECE("maxpd %xmm0, %xmm1", 0, 0),
        PIECE("cmpltps 176(%rip), %xmm7", 0, 16), PIECE("movsd %xmm0, 192(%r15)", 0, 8)};
    return PICK(writer, pieces);
}

static Piece avx_piece(const Writer *writer) {
    const Piece pieces[] = {PIECE("vaddpd 200(%rip), %ymm8, %ymm9", 4, 32),
                            PIECE("vfmadd231ps %ymm9, %ymm10, %ymm8", 16, 0),
                            PIECE("vfnmsub132sd 232(%r15), %xmm1, %xmm11", 2, 8),
                            PIECE("vblendvps %ymm8, 240(%rip), %ymm9, %ymm10", 0, 32),
                            PIECE("vmovups %ymm8, 272(%r15)", 0, 32),
                            PIECE("vmovups 4(%r15), %ymm15", 0, 32),
                            PIECE("vpxor 300(%rip), %ymm15, %ymm15", 0, 32),
                            PIECE("vzeroupper", 0, 0),
                            VARYING("vmaskmovpd 320(%r15), %ymm15, %ymm12", 8, 4, 8),
                            VARYING("vmaskmovpd %ymm9, %ymm15, 352(%rip)", 8, 4, 8),
                            VARYING("vmaskmovps %ymm8, %ymm15, 384(%r15)", 4, 8, 4),
                            VARYING("vpmaskmovd 416(%rip), %xmm15, %xmm13", 4, 4, 4),
                            VARYING("vpmaskmovq %xmm9, %xmm15, 432(%r15)", 8, 2, 8)};
    return PICK(writer, pieces);
}

/* So many instructions, or fewer, of at most 10 bytes each. */
static void put_plain(Writer *writer, unsigned count) {
    while (count--) {
        const unsigned kind = below(writer, 8);
        if (kind < 2)
            put_integer(writer);
        else if (kind < 5)
            put_piece(writer, flag_piece(writer));
        else if (kind == 5)
            put_piece(writer, move_piece(writer));
        else if (kind == 6 || !__builtin_cpu_supports("avx2"))
            put_piece(writer, sse_piece(writer));
        else
            put_piece(writer, avx_piece(writer));
    }
}

static void put_masked_run(Writer *writer) {
    if (!__builtin_cpu_supports("avx2")) return;
    const Piece gathers[] = {VARYING("vgatherdpd %ymm15, (%r15,%xmm14,8), %ymm12", 8, 4, 8),
                             VARYING("vgatherdps %ymm15, (%r15,%ymm14,4), %ymm12", 4, 8, 4),
                             VARYING("vgatherqps %xmm15, (%r15,%xmm14,4), %xmm12", 4, 2, 4),
                             VARYING("vpgatherqd %xmm15, (%r15,%ymm14,4), %xmm12", 4, 4, 4),
                             VARYING("vpgatherqq %xmm15, (%r15,%xmm14,8), %xmm12", 8, 2, 8)};
    put_piece(writer, PIECE("vmovups 448(%r15), %ymm15", 0, 32));
    put_piece(writer, PIECE("vpsrlq $59, %ymm15, %ymm14", 0, 0));
    for (unsigned i = below(writer, 8); i > 0; i--)
        put_piece(writer, below(writer, 5) ? avx_piece(writer) : PICK(writer, gathers));
}

/* Nothing else touches zmm16 and the masks, so a handler can stand in for these by skipping them.
 */
static void put_avx512_run(Writer *writer) {
    const struct {
        Piece piece; /* with all lanes on */
        unsigned lanes;
    } choices[] = {{PIECE("vaddpd (%r15), %zmm16, %zmm16{%k1}", 8, 64), 8},
                   {PIECE("vfmadd231ps 64(%rip), %zmm16, %zmm16{%k1}{z}", 32, 64), 16},
                   {PIECE("vmulpd %ymm16, %ymm16, %ymm16{%k1}", 4, 0), 4},
                   {PIECE("vsubpd %xmm16, %xmm16, %xmm16{%k1}{z}", 2, 0), 2},
                   {PIECE("vdivsd 8(%r15), %xmm16, %xmm16{%k1}", 1, 8), 1},
                   {PIECE("vcompressps %zmm16, 128(%r15){%k1}", 0, 64), 16},
                   {PIECE("vmovdqu16 (%r15), %zmm16{%k1}", 0, 64), 32},
                   {PIECE("vmovdqu8 %zmm16, 192(%r15){%k1}", 0, 64), 64}};
    if (!writer->program->has_avx512 || writer->kept >> RDX & 1) return;
    put_piece(writer, PIECE("vpxord %zmm16, %zmm16, %zmm16", 0, 0));
    for (unsigned masks = 1 + below(writer, 2); masks > 0; masks--) {
        const uint64_t mask = any_number(writer);
        put_constant(writer, RDX, mask);
        put_piece(writer, PIECE("kmovq %rdx, %k1", 0, 0));
        for (unsigned i = below(writer, 5); i > 0; i--) {
            const unsigned choice = below(writer, G_N_ELEMENTS(choices));
            const int64_t lanes = choices[choice].lanes;
            const int64_t on = __builtin_popcountll(mask << (64 - lanes));
            Piece piece = choices[choice].piece;
            piece.work.fixed.flops = piece.work.fixed.flops / lanes * on;
            piece.work.fixed.bytes = piece.work.fixed.bytes / lanes * on;
            put_piece(writer, piece);
            put_plain(writer, below(writer, 2));
        }
    }
}

static void put_string(Writer *writer) {
    const Piece pieces[] = {VARYING("rep movsb", 2, 0, 0),
                            VARYING("rep movsq", 16, 0, 0),
                            VARYING("rep stosl", 4, 0, 0),
                            VARYING("repne scasb", 1, 0, 0),
                            VARYING("repe cmpsw", 4, 0, 0),
                            VARYING("repne cmpsb", 2, 0, 0),
                            PIECE("movsl", 0, 8)};
    if (writer->kept & (1 << RCX | 1 << RSI | 1 << RDI)) return;
    put_constant(writer, RSI, writer->program->data + below(writer, 2) * UINT64_C(256));
    put_constant(writer, RDI, writer->program->data + 256);
    put_constant(writer, RCX, below(writer, 6));
    put_piece(writer, PICK(writer, pieces));
}

static void put_system_call(Writer *writer) {
    if (writer->kept & (1 << RAX | 1 << RCX | 1 << RSI | 1 << RDI | 1 << R11)) return;
    put_constant(writer, RAX, SYS_tkill);
    put_constant(writer, RDI, (uint64_t)gettid());
    put_constant(writer, RSI, (uint64_t)writer->program->signal);
    /* It is the kernel's, and is not counted. */
    put_piece(writer, (Piece){.code = ASSEMBLED("syscall")});
    put_constant(writer, R11, 0); /* which held the trap flag */
}

static void put_flags_on_stack(Writer *writer) {
    put_piece(writer, PIECE("pushfq", 0, 8));
    put_piece(writer, PIECE("andq $0x8d5, (%rsp)", 0, 16));
    put_piece(writer, PIECE("popq 88(%rip)", 0, 16));
}

/* Short if `target` is near. Returns its end, for aiming one whose target is NULL. */
static uint8_t *put_jump(Writer *writer, int condition, const uint8_t *target) {
    if (target && writer->at + 2 - target <= 128) {
        PUT(writer, 0, condition == ALWAYS ? 0xeb : (uint8_t)(0x70 | condition),
            (uint8_t)(target - writer->at - 2));
        return writer->at;
    }
    if (condition == ALWAYS)
        PUT(writer, 0, 0xe9, 0, 0, 0, 0);
    else
        PUT(writer, 0, 0x0f, (uint8_t)(0x80 | condition), 0, 0, 0, 0);
    if (target) aim(writer->at, target);
    return writer->at;
}

static int any_condition(const Writer *writer) {
    return (int)below(writer, 16);
}

/* A short jcc, or one of loopne, loope, loop, jrcxz and jecxz. */
static void put_skip(Writer *writer) {
    const unsigned form = below(writer, writer->kept >> RCX & 1 ? 3 : 6);
    if (form > 0 && !(writer->kept >> RCX & 1)) put_constant(writer, RCX, below(writer, 3));
    if (form == 0)
        PUT(writer, 0, (uint8_t)(0x70 | any_condition(writer)), 0);
    else if (form == 1)
        PUT(writer, 0, 0x67, 0xe3, 0);
    else
        PUT(writer, 0, (uint8_t)(0xe3 - (form - 2)), 0);
    uint8_t *end = writer->at;
    put_plain(writer, below(writer, 4));
    end[-1] = (uint8_t)(writer->at - end);
}

static void put_loop_instruction(Writer *writer) {
    if (writer->kept >> RCX & 1) return;
    put_constant(writer, RCX, 1 + below(writer, 4));
    const uint8_t *top = writer->at;
    writer->kept ^= 1 << RCX;
    put_plain(writer, below(writer, 5));
    writer->kept ^= 1 << RCX;
    PUT(writer, 0, (uint8_t)(0xe0 + below(writer, 3)), (uint8_t)(top - writer->at - 2));
}

/* Returns the end of a displacement to aim at the target. */
static uint8_t *put_computed(Writer *writer, bool is_call) {
    const unsigned code = encoded_register(free_register(writer));
    const unsigned operation = is_call ? 2 : 4;
    const int pushed = is_call ? 8 : 0;
    PUT(writer, 0, rex(true, code, 0), 0x8d, modrm(0, code, 5), 0, 0, 0, 0);
    uint8_t *end = writer->at;
    const unsigned form = below(writer, 4);
    if (form == 0) {
        PUT(writer, pushed, 0x3e, rex(false, 0, code), 0xff, modrm(3, operation, code));
    } else if (form == 1) {
        PUT(writer, 8, rex(true, code, 0), 0x89, modrm(1, code, 4), 0x24, 0xf8); /* -8(%rsp) */
        PUT(writer, pushed + 8, 0xff, modrm(1, operation, 4), 0x24, 0xf8);
    } else {
        PUT(writer, 8, rex(true, code, R15), 0x89, modrm(1, code, R15), POINTER_SLOT);
        if (form == 2) { /* with r15 as the index */
            PUT(writer, pushed + 8, 0x42, 0xff, modrm(0, operation, 4), 0x3d, POINTER_SLOT, 0, 0,
                0);
        } else {
            PUT(writer, pushed + 8, 0xff, modrm(0, operation, 5), 0, 0, 0, 0);
            aim(writer->at, (uint8_t *)writer->program->data + POINTER_SLOT);
        }
    }
    return end;
}

static void put_kept(Writer *writer, bool is_push) {
    for (unsigned i = 0; i < R15; i++) {
        const unsigned number = is_push ? i : R14 - i;
        const unsigned code = encoded_register(number);
        if (number != RSP && writer->kept >> number & 1)
            PUT(writer, 8, rex(false, 0, code), (is_push ? 0x50 : 0x58) | (code & 7));
    }
}

static void put_call(Writer *writer) {
    const unsigned later = GENERATED_FUNCTIONS - 1 - writer->function;
    if (!later) return;
    const size_t callee = writer->function + 1 + below(writer, later);
    const bool is_direct = below(writer, 2);
    put_kept(writer, true);
    if (is_direct) PUT(writer, 8, 0xe8, 0, 0, 0, 0);
    aim(is_direct ? writer->at : put_computed(writer, true),
        writer->program->code + callee * FUNCTION_SPACING);
    put_kept(writer, false);
}

static void put_step(Writer *writer, unsigned number, bool is_wide, int32_t step) {
    const unsigned code = encoded_register(number);
    const unsigned form = below(writer, 3);
    if (form == 0)
        PUT(writer, 0, rex(is_wide, code, code), 0x8d, modrm(2, code, 4), modrm(0, 4, code),
            BYTES_32((uint32_t)step));
    else if (ABS(step) == 1)
        PUT(writer, 0, rex(is_wide, 0, code), 0xff, modrm(3, step < 0, code));
    else
        put_with_constant(writer, form == 1 ? ADD : SUB, is_wide, number,
                          (uint32_t)(form == 1 ? step : -step));
}

/* NOLINTBEGIN(misc-no-recursion): statements nest, to DEEPEST. */
static void put_statements(Writer *writer, unsigned depth, unsigned count);

static void put_loop(Writer *writer, unsigned depth) {
    static const int32_t steps[] = {1, 1, -1, -1, 2, -3, 4, 8, -32, 4096, -(1 << 28)};
    const unsigned number = free_register(writer);
    const bool is_wide = below(writer, 2);
    const int32_t step = PICK(writer, steps);
    const int64_t trips = 1 + below(writer, 4);
    /* It ends at zero, just past it, or just short of it. */
    const int64_t last = below(writer, 2) ? 0 : step * ((int64_t)below(writer, 5) - 2);
    const uint64_t first = (uint64_t)(last - trips * step);
    const uint64_t uppers[] = {0, first >> 32, 1, any_number(writer)};
    put_constant(writer, number, is_wide ? first : PICK(writer, uppers) << 32 | (uint32_t)first);
    writer->kept ^= 1U << number;
    uint8_t *side_entry = below(writer, 4) ? NULL : put_jump(writer, any_condition(writer), NULL);
    const uint8_t *top = writer->at;
    put_statements(writer, below(writer, 2) ? DEEPEST : depth + 1, below(writer, 3));
    if (side_entry) aim(side_entry, writer->at);
    put_plain(writer, below(writer, 3));
    uint8_t *side_exit = below(writer, 4) ? NULL : put_jump(writer, any_condition(writer), NULL);
    const uint8_t *stepped = writer->at;
    put_step(writer, number, is_wide, step);
    const bool is_lea = stepped[1] == 0x8d;
    if (last || is_lea) {
        put_plain(writer, below(writer, 2));
        put_with_constant(writer, CMP, is_wide, number, (uint32_t)last);
    }
    if (below(writer, 4)) {
        put_jump(writer, IF_NOT_ZERO, top);
    } else {
        uint8_t *done = put_jump(writer, IF_NOT_ZERO ^ 1, NULL);
        put_jump(writer, ALWAYS, top);
        aim(done, writer->at);
    }
    if (side_exit) aim(side_exit, writer->at);
    writer->kept ^= 1U << number;
}

static void put_choice(Writer *writer, unsigned depth) {
    uint8_t *otherwise = put_jump(writer, any_condition(writer), NULL);
    put_statements(writer, depth + 1, 1);
    uint8_t *join = below(writer, 2) ? put_jump(writer, ALWAYS, NULL) : put_computed(writer, false);
    aim(otherwise, writer->at);
    put_statements(writer, depth + 1, below(writer, 2));
    aim(join, writer->at);
}

static void put_statements(Writer *writer, unsigned depth, unsigned count) {
    static void (*const simple[])(Writer *) = {put_skip,       put_skip,           put_string,
                                               put_masked_run, put_flags_on_stack, put_avx512_run,
                                               put_system_call};
    const uint64_t start = writer->program->functions[writer->function].start;
    while (count-- && (uint64_t)writer->at < start + FULL_FUNCTION_BYTES) {
        put_plain(writer, below(writer, 3));
        const unsigned kind = depth < DEEPEST ? below(writer, 12) : 0;
        if (kind < 4)
            PICK(writer, simple)(writer);
        else if (kind < 8)
            put_loop(writer, depth);
        else if (kind == 8)
            put_loop_instruction(writer);
        else if (kind == 9)
            put_choice(writer, depth);
        else
            put_call(writer);
    }
}
/* NOLINTEND(misc-no-recursion) */

void generate_program(Generated *program, GRand *random) {
    program->work = number_table_new(g_free);
    for (unsigned i = 0; i < GENERATED_FUNCTIONS; i++) {
        Writer writer = {program, random, program->code + (size_t)i * FUNCTION_SPACING, i,
                         1 << RSP | 1 << R15};
        program->functions[i].start = (uint64_t)writer.at;
        put_statements(&writer, i ? 1 : 0, i ? 3 : 8);
        put_piece(&writer, i ? PIECE("ret", 0, 8) : PIECE("ud2", 0, 0));
        program->functions[i].end = (uint64_t)writer.at;
    }
}
