/* Lays out a counting copy. Blocks keep their order, and each gets one counter. A tight loop keeps
   its very bytes and its alignment: it is counted on the way in and out, from its induction
   register. A call pushes the original's return address and jumps, and a return looks its target
   up.
*/
#include "code/counting/assembler.h"
#include "code/counting/induction.h"
#include "code/counting/liveness.h"
#include "code/counting/registers.h"

#include <string.h>

enum { CACHE_LINE_BYTES = 64, MAX_OPEN_AMOUNTS = 8, LOOK_UP_INSTRUCTIONS = 10 };

typedef struct {
    Induction induction; /* its step is 0 unless it is counted so */
    uint32_t counter;
    bool is_aligned;
} LoopPlan;

/* What is written after the last block, out of the way. */
typedef enum { LATER_BLOCK, LATER_EDGE, LATER_EXIT, LATER_WORD, LATER_PAD } LaterKind;

typedef struct {
    LaterKind kind;
    uint32_t end; /* of the displacement that leads to it */
    int32_t from, to;
    uint64_t address;
} Later;

/* A counter of lanes whose mask has not changed since it was added. */
typedef struct {
    Amount amount;
    uint32_t counter;
} OpenAmount;

typedef struct {
    Assembler out;
    const FlowGraph *graph;
    const Flags *live;
    LoopPlan *loops;
    uint32_t *offsets; /* of the blocks so far */
    GArray *later;
    GHashTable *exit_stubs; /* target -> offset */
    OpenAmount amounts[MAX_OPEN_AMOUNTS];
    bool is_out_of_reach;
} Copier;

static uint32_t new_counter(Copier *copier, CounterMeaning meaning) {
    GArray *counters = g_array_append_val(copier->out.copy->counters, meaning);
    return copier->out.place->first_counter + counters->len - 1;
}

static CounterMeaning *meaning_of(const Copier *copier, uint32_t counter) {
    return AT(copier->out.copy->counters, CounterMeaning,
              counter - copier->out.place->first_counter);
}

static void do_later(Copier *copier, Later later) {
    g_array_append_val(copier->later, later);
}

static int32_t loop_of(const Copier *copier, int32_t block) {
    return block == NO_BLOCK ? NO_LOOP : graph_block(copier->graph, block)->loop;
}

/* The plan of the loop around a block, if that is counted by induction. */
static const LoopPlan *induction_around(const Copier *copier, int32_t block) {
    const int32_t loop = loop_of(copier, block);
    return loop != NO_LOOP && copier->loops[loop].induction.step ? &copier->loops[loop] : NULL;
}

/* The state at `origin`, with the induction of `block` still to be settled. */
static CopyPoint state_in(const Copier *copier, int32_t block, uint64_t origin) {
    const LoopPlan *plan = induction_around(copier, block);
    return (CopyPoint){.origin = origin,
                       .loop = copier->out.place->offset + (uint32_t)loop_of(copier, block),
                       .induction_counter = plan ? plan->counter : 0,
                       .induction_register = plan ? plan->induction.base : 0};
}

static bool enters_loop(const Copier *copier, int32_t from, int32_t to) {
    const int32_t loop = loop_of(copier, to);
    return loop != NO_LOOP && !graph_loop_has(copier->graph, loop, from);
}

static bool edge_has_counters(const Copier *copier, int32_t from, int32_t to) {
    return enters_loop(copier, from, to) ||
           induction_around(copier, from) != induction_around(copier, to);
}

/* Either block may be NO_BLOCK. If `from` has no other way on, `own` is its counter; else 0. */
static void emit_edge(Copier *copier, int32_t from, int32_t to, uint64_t origin, uint32_t own) {
    Assembler *out = &copier->out;
    const unsigned first_point = out->copy->points->len;
    const bool flags_are_dead = to != NO_BLOCK && !copier->live[to];
    const LoopPlan *left = induction_around(copier, from);
    const LoopPlan *entered = induction_around(copier, to);
    const CopyPoint between = state_in(copier, NO_BLOCK, origin);
    out->state = state_in(copier, from, origin);
    if (left && left != entered)
        emit_add_register(out, left->counter + 1, left->induction.base, flags_are_dead, between);
    for (int32_t loop = loop_of(copier, to);
         loop != NO_LOOP && !graph_loop_has(copier->graph, loop, from);
         loop = graph_loop(copier->graph, loop)->parent) {
        const Range header =
            graph_block(copier->graph, graph_loop(copier->graph, loop)->header)->range;
        if (own && !meaning_of(copier, own)->enters) {
            meaning_of(copier, own)->enters = header.start;
            continue;
        }
        own = new_counter(copier, (CounterMeaning){COUNTS_ENTRIES, .range = header});
        meaning_of(copier, own)->enters = header.start;
        emit_increment(out, own, flags_are_dead, between);
    }
    if (entered && entered != left)
        emit_add_register(out, entered->counter, entered->induction.base, flags_are_dead,
                          state_in(copier, to, origin));
    /* As much again is spent on leaving. */
    if (own) meaning_of(copier, own)->added += 2 * (out->copy->points->len - first_point);
}

/* `opcode` jumps to a block, by a short displacement if that is known to do. */
static void emit_jump_to_block(Copier *copier, const char *opcode, int32_t to) {
    Assembler *out = &copier->out;
    const uint32_t known = copier->offsets[to];
    if (known && here(out) + 2 - known <= 128)
        EMIT(out, opcode[1] ? (uint8_t)(0x70 | (opcode[1] & 15)) : 0xeb,
             (uint8_t)(known - (here(out) + 2)));
    else
        do_later(copier, (Later){LATER_BLOCK, emit_relative(out, opcode, 0), .to = to});
}

/* Its displacement is aligned, so that one store redirects it. */
static void emit_exit(Copier *copier, uint64_t target) {
    emit_alignment(&copier->out, 4, 3);
    do_later(copier,
             (Later){LATER_EXIT, emit_relative(&copier->out, OPCODE_JUMP, 0), .address = target});
}

static void emit_goto(Copier *copier, int32_t to, uint64_t origin) {
    if (to == NO_BLOCK)
        emit_exit(copier, origin);
    else
        emit_jump_to_block(copier, OPCODE_JUMP, to);
}

/* `bytes` end as the instruction does, so that its displacement from rip is as far from their end.
 */
static void emit_moved(Copier *copier, const Instruction *instruction, uint8_t *bytes,
                       size_t size) {
    const uint64_t address = rip_relative_address(instruction);
    const ZydisDecodedInstruction *info = &instruction->info;
    if (info->attributes & ZYDIS_ATTRIB_IS_RELATIVE || address)
        copier->is_out_of_reach |=
            !put_displacement(bytes + size - (info->length - info->raw.disp.offset),
                              copier->out.place->view + here(&copier->out) + size, address);
    emit(&copier->out, bytes, size);
}

static const uint8_t *bytes_of(const Copier *copier, const Instruction *instruction) {
    const Code *code = &copier->graph->code;
    return code->bytes + (instruction->address - code->range.start);
}

/* Loads rax from the operand of a computed jump or call, with rax and rcx saved. */
static void emit_load_target(Copier *copier, const Instruction *instruction) {
    const ZydisDecodedInstruction *info = &instruction->info;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH + 4];
    size_t size = 0;
    if (info->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) bytes[size++] = 0x64;
    if (info->address_width == 32) bytes[size++] = 0x67;
    bytes[size++] = (uint8_t)(0x48 | info->raw.rex.X << 1 | info->raw.rex.B);
    bytes[size++] = 0x8b;
    const size_t operand_size = info->length - info->raw.modrm.offset;
    memcpy(bytes + size, bytes_of(copier, instruction) + info->raw.modrm.offset, operand_size);
    bytes[size] &= 0xc7;
    emit_save(&copier->out, RAX);
    emit_save(&copier->out, RCX);
    emit_moved(copier, instruction, bytes, size + operand_size);
}

static void go_through_table(Copier *copier) {
    Assembler *out = &copier->out;
    out->state = (CopyPoint){.flags = POINT_IN_TRANSIT, .saved = out->state.saved};
    emit_look_up(out);
}

static void emit_call(Copier *copier, const Instruction *instruction) {
    Assembler *out = &copier->out;
    const bool is_direct = instruction->info.raw.imm[0].is_relative;
    if (!is_direct) emit_load_target(copier, instruction);
    const uint32_t push = emit_relative(out, "\xff\x35", 0);
    do_later(copier, (Later){LATER_WORD, push, .address = instruction->next});
    if (!is_direct) {
        go_through_table(copier);
        return;
    }
    out->state = (CopyPoint){.origin = instruction->target.address};
    emit_exit(copier, instruction->target.address);
}

static void emit_branch(Copier *copier, int32_t index, const Instruction *instruction) {
    Assembler *out = &copier->out;
    const Block *block = graph_block(copier->graph, index);
    const uint8_t opcode = instruction->info.opcode;
    const Later edge = {LATER_EDGE, 0, index, block->taken, block->target};
    if (opcode >= 0x70 && opcode <= 0x8f) {
        const char near[] = {0x0f, (char)(0x80 | (opcode & 15)), 0};
        if (block->taken != NO_BLOCK && !edge_has_counters(copier, index, block->taken)) {
            emit_jump_to_block(copier, near, block->taken);
            return;
        }
        emit_relative(out, near, 0);
    } else {
        /* loop and jrcxz have no long form, so they jump over a jump. */
        uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
        memcpy(bytes, bytes_of(copier, instruction), instruction->info.length);
        bytes[instruction->info.length - 1] = 2;
        emit(out, bytes, instruction->info.length);
        out->state = state_in(copier, index, block->range.end);
        EMIT(out, 0xeb, 5);
        out->state = state_in(copier, index, block->target);
        emit_relative(out, OPCODE_JUMP, 0);
    }
    do_later(copier, edge);
    AT(copier->later, Later, copier->later->len - 1)->end = here(out);
}

/* Counts the part of an instruction's work that depends on a register. */
static void count_amount(Copier *copier, const Block *block, const InstructionWork *work) {
    OpenAmount *open = &copier->amounts[work->amount.source % MAX_OPEN_AMOUNTS];
    if (memcmp(&open->amount, &work->amount, sizeof open->amount) != 0) {
        const unsigned first_point = copier->out.copy->points->len;
        *open = (OpenAmount){
            work->amount,
            new_counter(copier, (CounterMeaning){COUNTS_AMOUNT, .range = block->range})};
        emit_add_amount(&copier->out, open->counter, work->amount);
        meaning_of(copier, open->counter)->added = copier->out.copy->points->len - first_point;
    }
    code_work_add(&meaning_of(copier, open->counter)->work, &work->each, 1);
}

static void forget_changed_masks(Copier *copier, const Instruction *instruction) {
    for (unsigned i = 0; i < MAX_OPEN_AMOUNTS; i++) {
        Amount *amount = &copier->amounts[i].amount;
        for (unsigned j = 0; amount->kind && j < instruction->info.operand_count; j++) {
            const ZydisDecodedOperand *operand = &instruction->operands[j];
            if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_written(operand) &&
                whole_register(operand->reg.value) == whole_register(amount->source))
                *amount = (Amount){0};
        }
    }
}

static void emit_instruction(Copier *copier, int32_t index, const Instruction *instruction) {
    Assembler *out = &copier->out;
    const Block *block = graph_block(copier->graph, index);
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    switch (instruction->address == block->last ? block->end : END_NONE) {
    case END_NONE:
        memcpy(bytes, bytes_of(copier, instruction), instruction->info.length);
        emit_moved(copier, instruction, bytes, instruction->info.length);
        break;
    case END_BRANCH:
        emit_branch(copier, index, instruction);
        break;
    case END_CALL:
        emit_call(copier, instruction);
        break;
    case END_COMPUTED_JUMP:
        emit_load_target(copier, instruction);
        go_through_table(copier);
        break;
    case END_RETURN:
        emit_save(out, RAX);
        emit_save(out, RCX);
        EMIT(out, 0x58); /* pop rax */
        go_through_table(copier);
        break;
    default: /* a jump is all in its edge */
        break;
    }
}

/* Returns the block's counter. */
static uint32_t emit_body(Copier *copier, int32_t index) {
    Assembler *out = &copier->out;
    const Block *block = graph_block(copier->graph, index);
    const LoopPlan *plan = induction_around(copier, index);
    const bool is_implied = plan && plan->induction.block == index;
    const uint32_t counter =
        is_implied ? plan->counter
                   : new_counter(copier, (CounterMeaning){COUNTS_BLOCK, .range = block->range});
    const uint64_t cheap =
        is_implied ? 0 : last_place_for_increment(copier->graph, copier->live, index);
    const uint64_t counted_at = is_implied ? 0 : cheap ? cheap : block->range.start;
    memset(copier->amounts, 0, sizeof copier->amounts);
    out->state = state_in(copier, index, 0);
    Instruction instruction;
    for (uint64_t at = block->range.start; at < block->range.end; at = instruction.next) {
        decode(&copier->graph->code, at, &instruction);
        out->state.origin = at;
        out->state.flags |= POINT_IS_ENTRY;
        CopyPoint counted = out->state;
        counted.flags |= POINT_IS_COUNTED;
        if (at == counted_at) emit_increment(out, counter, cheap, counted);
        const InstructionWork work = instruction_work(&instruction);
        code_work_add(&meaning_of(copier, counter)->work, &work.fixed, 1);
        if (work.amount.kind) count_amount(copier, block, &work);
        emit_instruction(copier, index, &instruction);
        forget_changed_masks(copier, &instruction);
        if (is_implied && at == plan->induction.address) out->state.flags |= POINT_IS_COUNTED;
    }
    const bool looks_up = block->end > END_JUMP && !block->target;
    meaning_of(copier, counter)->added += (is_implied ? 0
                                           : cheap    ? 1
                                                      : 5) +
                                          (looks_up ? LOOK_UP_INSTRUCTIONS : 0);
    return counter;
}

/* A way into a block from outside the graph, or from the call before it. */
static void emit_entry(Copier *copier, int32_t from, int32_t to, uint64_t origin, uint32_t own) {
    CopyEntry entry = {.origin = origin};
    copier->out.state = (CopyPoint){.origin = origin};
    emit_pad(&copier->out, &entry);
    entry.direct = to == NO_BLOCK ? 0 : here(&copier->out);
    emit_edge(copier, from, to, origin, own);
    g_array_append_val(copier->out.copy->entries, entry);
}

/* Returns whether the copy falls into the next block. */
static bool emit_block(Copier *copier, int32_t index) {
    Assembler *out = &copier->out;
    const Block *block = graph_block(copier->graph, index);
    uint32_t counter = 0;
    out->state = state_in(copier, index, block->range.start);
    if (block->end == END_UNSAFE) {
        emit_leave(out, out->place->stops[STOP_UNSAFE]);
        return false;
    }
    if (block->end == END_SYSCALL) {
        out->state.flags = POINT_IS_ENTRY;
        emit_syscall(out, block->range.end);
    } else {
        counter = emit_body(copier, index);
    }
    if (block->end == END_COMPUTED_JUMP || block->end == END_RETURN) return false;
    const int32_t to = block->end == END_JUMP ? block->taken : block->next;
    const uint64_t origin = block->end == END_JUMP ? block->target : block->range.end;
    if (block->end == END_CALL && to == NO_BLOCK) return false;
    if (block->end == END_CALL)
        emit_entry(copier, index, to, origin, counter);
    else
        emit_edge(copier, index, to, origin, block->end == END_BRANCH ? 0 : counter);
    if (to == index + 1) return true;
    emit_goto(copier, to, origin);
    return false;
}

static void emit_blocks(Copier *copier) {
    Assembler *out = &copier->out;
    bool is_fallen_into = false;
    for (int32_t i = 0; i < (int32_t)copier->graph->blocks->len; i++) {
        const Block *block = graph_block(copier->graph, i);
        const uint64_t start = block->range.start;
        if (block->is_seed && is_fallen_into)
            do_later(copier, (Later){LATER_PAD, .to = i, .address = start});
        else if (block->is_seed)
            emit_entry(copier, NO_BLOCK, i, start, 0);
        out->state = state_in(copier, i, start);
        if (induction_around(copier, i) && !copier->loops[block->loop].is_aligned) {
            emit_alignment(out, CACHE_LINE_BYTES, start % CACHE_LINE_BYTES);
            copier->loops[block->loop].is_aligned = true;
        }
        copier->offsets[i] = here(out);
        if (!induction_around(copier, i))
            g_array_append_vals(out->copy->entries, &(CopyEntry){start, here(out), 0, 0}, 1);
        is_fallen_into = emit_block(copier, i);
    }
}

static uint32_t emit_exit_stub(Copier *copier, const Later *later) {
    Assembler *out = &copier->out;
    uint32_t stub =
        (uint32_t)(uintptr_t)g_hash_table_lookup(copier->exit_stubs, KEY(later->address));
    if (!stub) {
        stub = here(out);
        g_hash_table_insert(copier->exit_stubs, KEY(later->address), KEY(stub));
        out->state = (CopyPoint){.origin = later->address};
        emit_leave(out, out->place->look_up);
    }
    g_array_append_vals(out->copy->exits, &(CopyExit){later->address, later->end - 4, stub}, 1);
    return stub;
}

static void emit_later(Copier *copier, Later later) {
    Assembler *out = &copier->out;
    uint32_t start = here(out);
    switch (later.kind) {
    case LATER_BLOCK:
        start = copier->offsets[later.to];
        break;
    case LATER_EDGE:
        emit_edge(copier, later.from, later.to, later.address, 0);
        emit_goto(copier, later.to, later.address);
        break;
    case LATER_EXIT:
        start = emit_exit_stub(copier, &later);
        break;
    case LATER_WORD:
        emit_word(out, later.address);
        break;
    case LATER_PAD:
        emit_entry(copier, NO_BLOCK, later.to, later.address, 0);
        emit_goto(copier, later.to, later.address);
        return;
    }
    set_displacement(out, later.end, start);
}

static void plan_loops(Copier *copier) {
    for (int32_t i = 0; i < (int32_t)copier->graph->loops->len; i++) {
        const Loop *loop = graph_loop(copier->graph, i);
        if (loop->has_inner_loops || !loop->is_closed) continue;
        const Induction induction = find_induction(copier->graph, i);
        if (!induction.step || induction.is_in_memory) continue;
        const CounterMeaning meaning = {COUNTS_INDUCTION,
                                        .range = graph_block(copier->graph, induction.block)->range,
                                        .step = induction.step, .bits = induction.bits};
        copier->loops[i] = (LoopPlan){induction, new_counter(copier, meaning), false};
        new_counter(copier, (CounterMeaning){.kind = COUNTS_NOTHING});
    }
}

bool copy_graph(const FlowGraph *graph, const CopyPlace *place, Copy *copy) {
    g_autofree Flags *live = flags_live_into_blocks(graph);
    g_autofree LoopPlan *loops = g_new0(LoopPlan, graph->loops->len + 1);
    g_autofree uint32_t *offsets = g_new0(uint32_t, graph->blocks->len);
    g_autoptr(GArray) later = ARRAY_OF(Later);
    g_autoptr(GHashTable) exit_stubs = number_table_new(NULL);
    Copier copier = {.out = {place, copy, {0}},
                     .graph = graph,
                     .live = live,
                     .loops = loops,
                     .offsets = offsets,
                     .later = later,
                     .exit_stubs = exit_stubs};
    plan_loops(&copier);
    emit_blocks(&copier);
    for (unsigned i = 0; i < later->len; i++) emit_later(&copier, *AT(later, Later, i));
    return !copier.is_out_of_reach;
}

CodeWork block_work_before(const Code *code, uint64_t start, uint64_t end) {
    CodeWork sum = {0};
    Instruction instruction;
    for (uint64_t at = start; at < end && decode(code, at, &instruction); at = instruction.next) {
        const InstructionWork work = instruction_work(&instruction);
        code_work_add(&sum, &work.fixed, 1);
    }
    return sum;
}
