/* Copies the instructions of one block, with a counter for it and for each mask that it uses. A
   call pushes the original's return address and jumps, and a return looks its target up. */
#include "code/counting/layout.h"
#include "code/counting/registers.h"

#include <string.h>

enum { MAX_OPEN_MASKS = 8, LOOK_UP_INSTRUCTIONS = 10 };

/* A counter of lanes whose mask has not changed since it was added. */
typedef struct {
    Amount amount;
    uint32_t counter;
} OpenMask;

/* `bytes` end as the instruction does, so that its displacement from rip is as far from their end.
 */
static void emit_moved(Layout *layout, const Instruction *instruction, uint8_t *bytes,
                       size_t size) {
    const uint64_t address = rip_relative_address(instruction);
    const ZydisDecodedInstruction *info = &instruction->info;
    if (info->attributes & ZYDIS_ATTRIB_IS_RELATIVE || address)
        layout->is_out_of_reach |=
            !put_displacement(bytes + size - (info->length - info->raw.disp.offset),
                              layout->out.place->view + here(&layout->out) + size, address);
    emit(&layout->out, bytes, size);
}

/* Loads rax from the operand of a computed jump or call, with rax and rcx saved. */
static void emit_load_target(Layout *layout, const Instruction *instruction) {
    const ZydisDecodedInstruction *info = &instruction->info;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH + 4];
    size_t size = 0;
    if (info->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) bytes[size++] = 0x64;
    if (info->address_width == 32) bytes[size++] = 0x67;
    bytes[size++] = (uint8_t)(0x48 | info->raw.rex.X << 1 | info->raw.rex.B);
    bytes[size++] = 0x8b;
    const size_t operand_size = info->length - info->raw.modrm.offset;
    memcpy(bytes + size, bytes_of(layout, instruction) + info->raw.modrm.offset, operand_size);
    bytes[size] &= 0xc7;
    emit_save(&layout->out, RAX);
    emit_save(&layout->out, RCX);
    emit_moved(layout, instruction, bytes, size + operand_size);
}

static void go_through_table(Layout *layout) {
    Assembler *out = &layout->out;
    out->state = (CopyPoint){.flags = POINT_IN_TRANSIT, .saved = out->state.saved};
    emit_look_up(out);
}

static void emit_call(Layout *layout, const Instruction *instruction) {
    Assembler *out = &layout->out;
    const bool is_direct = instruction->info.raw.imm[0].is_relative;
    if (!is_direct) emit_load_target(layout, instruction);
    const uint32_t push = emit_relative(out, "\xff\x35", 0);
    do_later(layout, (Later){LATER_WORD, push, .address = instruction->next});
    if (!is_direct) {
        go_through_table(layout);
        return;
    }
    out->state = (CopyPoint){.origin = instruction->target.address};
    emit_exit(layout, instruction->target.address);
}

static void count_lanes(Layout *layout, const Block *block, const InstructionWork *work,
                        OpenMask masks[MAX_OPEN_MASKS]) {
    OpenMask *open = &masks[work->amount.source % MAX_OPEN_MASKS];
    if (memcmp(&open->amount, &work->amount, sizeof open->amount) != 0) {
        const unsigned first_point = layout->out.copy->points->len;
        *open =
            (OpenMask){work->amount,
                       new_counter(layout, (CounterMeaning){COUNTS_AMOUNT, .range = block->range})};
        emit_add_lanes(&layout->out, open->counter, work->amount);
        meaning_of(layout, open->counter)->added = layout->out.copy->points->len - first_point;
    }
    code_work_add(&meaning_of(layout, open->counter)->work, &work->each, 1);
}

static bool may_change(const Instruction *instruction, ZydisRegister mask) {
    /* These write registers that they do not name. */
    if (instruction->info.mnemonic == ZYDIS_MNEMONIC_VZEROUPPER ||
        instruction->info.mnemonic == ZYDIS_MNEMONIC_VZEROALL ||
        instruction->info.meta.category == ZYDIS_CATEGORY_XSAVE ||
        instruction->info.mnemonic == ZYDIS_MNEMONIC_FXRSTOR ||
        instruction->info.mnemonic == ZYDIS_MNEMONIC_FXRSTOR64)
        return true;
    for (unsigned i = 0; i < instruction->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_written(operand) &&
            whole_register(operand->reg.value) == whole_register(mask))
            return true;
    }
    return false;
}

static void forget_changed_masks(const Instruction *instruction, OpenMask masks[MAX_OPEN_MASKS]) {
    for (unsigned i = 0; i < MAX_OPEN_MASKS; i++)
        if (masks[i].amount.kind && may_change(instruction, masks[i].amount.source))
            masks[i] = (OpenMask){0};
}

/* A repeated string instruction is a tight loop whose induction register is rcx: it may end early,
   and a burst may begin or end half-way through it. */
static void emit_repeated(Layout *layout, const Block *block, const Instruction *instruction,
                          const CodeWork *each) {
    Assembler *out = &layout->out;
    const uint32_t counter = new_counter(
        layout, (CounterMeaning){COUNTS_AMOUNT, .range = block->range, .step = -1,
                                 .bits = instruction->info.address_width, .work = *each});
    new_counter(layout, (CounterMeaning){.kind = COUNTS_NOTHING});
    CopyPoint state = out->state;
    state.induction_counter = counter;
    state.induction_register = RCX;
    emit_add_register(out, counter, RCX, false, state);
    emit(out, bytes_of(layout, instruction), instruction->info.length);
    out->state.origin = instruction->next;
    if (instruction->next == block->range.end) out->state.flags = 0;
    state = out->state;
    state.induction_counter = 0;
    emit_add_register(out, counter + 1, RCX, false, state);
}

static void emit_instruction(Layout *layout, int32_t index, const Instruction *instruction) {
    Assembler *out = &layout->out;
    const Block *block = graph_block(layout->graph, index);
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    switch (instruction->address == block->last ? block->end : END_NONE) {
    case END_NONE:
        memcpy(bytes, bytes_of(layout, instruction), instruction->info.length);
        emit_moved(layout, instruction, bytes, instruction->info.length);
        break;
    case END_BRANCH:
        emit_branch(layout, index, instruction);
        break;
    case END_CALL:
        emit_call(layout, instruction);
        break;
    case END_COMPUTED_JUMP:
        emit_load_target(layout, instruction);
        go_through_table(layout);
        break;
    case END_RETURN:
        emit_save(out, RAX);
        emit_save(out, RCX);
        EMIT(out, 0x58); /* pop rax */
        go_through_table(layout);
        break;
    default: /* a jump is all in its edge */
        break;
    }
}

uint32_t emit_body(Layout *layout, int32_t index) {
    Assembler *out = &layout->out;
    const Block *block = graph_block(layout->graph, index);
    const LoopPlan *plan = induction_around(layout, index);
    const bool is_implied = plan && plan->induction.block == index;
    const uint32_t counter =
        is_implied ? plan->counter
                   : new_counter(layout, (CounterMeaning){COUNTS_BLOCK, .range = block->range});
    const uint64_t cheap =
        is_implied ? 0 : last_place_for_increment(layout->graph, layout->live, index);
    const uint64_t counted_at = is_implied ? 0 : cheap ? cheap : block->range.start;
    OpenMask masks[MAX_OPEN_MASKS] = {0};
    out->state = state_in(layout, index, 0);
    Instruction instruction;
    for (uint64_t at = block->range.start; at < block->range.end; at = instruction.next) {
        decode(&layout->graph->code, at, &instruction);
        out->state.origin = at;
        out->state.flags |= POINT_IS_ENTRY;
        CopyPoint counted = out->state;
        counted.flags |= POINT_IS_COUNTED;
        if (at == counted_at) emit_increment(out, counter, cheap, counted);
        const InstructionWork work = instruction_work(&instruction);
        code_work_add(&meaning_of(layout, counter)->work, &work.fixed, 1);
        if (work.amount.lanes) count_lanes(layout, block, &work, masks);
        if (work.amount.kind == AMOUNT_BY_RCX)
            emit_repeated(layout, block, &instruction, &work.each);
        else
            emit_instruction(layout, index, &instruction);
        forget_changed_masks(&instruction, masks);
        if (is_implied && at == plan->induction.address) out->state.flags |= POINT_IS_COUNTED;
    }
    const bool looks_up = block->end > END_JUMP && !block->target;
    meaning_of(layout, counter)->added += (is_implied ? 0
                                           : cheap    ? 1
                                                      : 5) +
                                          (looks_up ? LOOK_UP_INSTRUCTIONS : 0);
    return counter;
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
