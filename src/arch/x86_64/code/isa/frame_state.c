#include "code/isa/frame_state.h"

enum { WORD = 8, NO_REGISTER = -1, MAX_SAVED_STACK_POINTERS = 6, MAX_ALIGNMENT = 1 << 24 };

static const Value unknown = {ORIGIN_UNKNOWN, 0};

typedef struct {
    FrameState *state;
    uint32_t symbol;
    Value loaded_from;
} Execution;

static bool is_preserved(unsigned number) {
    for (unsigned i = 0; i < CPU_PRESERVED; i++)
        if (cpu_preserved_register(i) == number) return true;
    return false;
}

FrameState frame_state_start(bool all_known) {
    FrameState state = {0};
    for (unsigned number = 0; number < CPU_REGISTERS; number++)
        if (all_known || number == RSP || is_preserved(number))
            state.registers[number] = value_at_start(number);
    return state;
}

/* The general register that `name` is all or part of. */
static int register_number(ZydisRegister name) {
    static const int8_t numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
                                     R8,  R9,  R10, R11, R12, R13, R14, R15};
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return NO_REGISTER;
    return numbers[whole - ZYDIS_REGISTER_RAX];
}

static int whole_register(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 64
               ? register_number(operand->reg.value)
               : NO_REGISTER;
}

static Value plus(Value value, int64_t amount) {
    if (value.origin == ORIGIN_UNKNOWN ||
        __builtin_add_overflow(value.offset, amount, &value.offset))
        return unknown;
    return value;
}

static Value address_of(const FrameState *state, const ZydisDecodedOperand *operand) {
    const int base = register_number(operand->mem.base);
    if (base == NO_REGISTER || ZydisRegisterGetClass(operand->mem.base) != ZYDIS_REGCLASS_GPR64 ||
        operand->mem.index != ZYDIS_REGISTER_NONE || operand->mem.segment == ZYDIS_REGISTER_FS ||
        operand->mem.segment == ZYDIS_REGISTER_GS)
        return unknown;
    return plus(state->registers[base], operand->mem.disp.value);
}

Value frame_state_peek(const FrameState *state, Value address) {
    for (unsigned i = 0; i < state->slot_count; i++)
        if (value_equal(state->slots[i].address, address)) return state->slots[i].content;
    return unknown;
}

/* Forgets the words that overlap origin + [from, to). */
static void forget_slots(FrameState *state, uint32_t origin, int64_t from, int64_t to) {
    unsigned kept = 0;
    for (unsigned i = 0; i < state->slot_count; i++) {
        const Value address = state->slots[i].address;
        if (address.origin != origin || address.offset >= to ||
            (int64_t)address.offset + WORD <= from)
            state->slots[kept++] = state->slots[i];
    }
    state->slot_count = kept;
}

/* Pointers into a frame are spilled all the time; one matters only if it leads out of a frame that
   was moved. */
static bool worth_remembering(const FrameState *state, Value address, Value content) {
    if (address.origin < ORIGIN_REGISTER || state->slot_count == MAX_SLOTS) return false;
    unsigned stack_pointers = 0;
    for (unsigned i = 0; i < state->slot_count; i++) {
        if (value_equal(state->slots[i].content, content)) return false;
        stack_pointers += state->slots[i].content.origin == ORIGIN_SP;
    }
    if (content.origin == ORIGIN_SP)
        return address.origin != ORIGIN_SP && stack_pointers < MAX_SAVED_STACK_POINTERS;
    return content.origin >= ORIGIN_RETURN_ADDRESS && content.origin < ORIGIN_SYMBOL &&
           content.offset == 0;
}

static void store(FrameState *state, Value address, unsigned size, Value content) {
    forget_slots(state, address.origin, address.offset, (int64_t)address.offset + size);
    if (size == WORD && worth_remembering(state, address, content))
        state->slots[state->slot_count++] = (Slot){address, content};
}

static Value load(Execution *run, Value address) {
    const Value content = frame_state_peek(run->state, address);
    if (content.origin != ORIGIN_UNKNOWN || !run->state->names_loads ||
        address.origin < ORIGIN_REGISTER)
        return content;
    run->loaded_from = address;
    return (Value){run->symbol, 0};
}

static Value read_operand(Execution *run, const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return plus((Value){ORIGIN_CONSTANT, 0}, operand->imm.value.s);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64)
        return load(run, address_of(run->state, operand));
    const int number = whole_register(operand);
    return number == NO_REGISTER ? unknown : run->state->registers[number];
}

/* sp is never unknown: what is pushed on a moved stack must still be found. */
static void set_register(Execution *run, int number, Value value) {
    if (number == RSP && value.origin < ORIGIN_REGISTER) {
        value = (Value){run->symbol, 0};
        run->loaded_from = unknown;
    }
    if (number == RSP)
        forget_slots(run->state, value.origin, INT64_MIN, (int64_t)value.offset - CPU_RED_ZONE);
    if (number != NO_REGISTER) run->state->registers[number] = value;
}

static void write_operand(Execution *run, const ZydisDecodedOperand *operand, Value value) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        store(run->state, address_of(run->state, operand), operand->size / 8U, value);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        const bool zero_extends =
            operand->size == 32 && value.origin == ORIGIN_CONSTANT && value.offset >= 0;
        set_register(run, register_number(operand->reg.value),
                     operand->size == 64 || zero_extends ? value : unknown);
    }
}

static void push(Execution *run, Value value) {
    set_register(run, RSP, plus(run->state->registers[RSP], -WORD));
    FrameState *state = run->state;
    const Value address = state->registers[RSP];
    store(state, address, WORD, value);
    /* Otherwise the matching pop would be taken for a load of what the word held at the start. */
    if (state->names_loads && value.origin != ORIGIN_UNKNOWN && state->slot_count < MAX_SLOTS &&
        frame_state_peek(state, address).origin == ORIGIN_UNKNOWN)
        state->slots[state->slot_count++] = (Slot){address, value};
}

static Value pop(Execution *run) {
    const Value address = run->state->registers[RSP];
    const Value value = load(run, address);
    store(run->state, address, WORD, unknown);
    set_register(run, RSP, plus(address, WORD));
    return value;
}

static void leave(Execution *run) {
    const Value frame = run->state->registers[RBP];
    if (frame.origin < ORIGIN_REGISTER) {
        set_register(run, RSP, unknown);
        set_register(run, RBP, unknown);
        return;
    }
    set_register(run, RSP, frame);
    set_register(run, RBP, pop(run));
}

static void call(Execution *run, const Instruction *instruction) {
    if (instruction->target.address == instruction->next) {
        push(run, unknown); /* the idiom that reads rip */
        return;
    }
    FrameState *state = run->state;
    for (unsigned number = 0; number < CPU_REGISTERS; number++)
        if (number != RSP && !is_preserved(number)) state->registers[number] = unknown;
    const Value sp = state->registers[RSP];
    forget_slots(state, sp.origin, INT64_MIN, sp.offset);
}

static void add(Execution *run, const ZydisDecodedOperand *operands, int sign) {
    const Value amount = read_operand(run, &operands[1]);
    const int number = whole_register(&operands[0]);
    const bool known = number != NO_REGISTER && amount.origin == ORIGIN_CONSTANT;
    write_operand(run, &operands[0],
                  known ? plus(run->state->registers[number], (int64_t)sign * amount.offset)
                        : unknown);
}

static void move(Execution *run, const ZydisDecodedOperand *operands) {
    const Value value = read_operand(run, &operands[1]);
    write_operand(run, &operands[0], value);
    /* The source of a moved sp may go on being used to address the new frame. */
    if (whole_register(&operands[0]) == RSP && value.origin == ORIGIN_UNKNOWN)
        set_register(run, whole_register(&operands[1]), run->state->registers[RSP]);
}

static void exchange(Execution *run, const ZydisDecodedOperand *operands) {
    const Value first = read_operand(run, &operands[0]);
    const Value second = read_operand(run, &operands[1]);
    write_operand(run, &operands[0], second);
    write_operand(run, &operands[1], first);
}

static void align(Execution *run, const ZydisDecodedOperand *operands) {
    const int number = whole_register(&operands[0]);
    const bool on_stack = number != NO_REGISTER &&
                          operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                          run->state->registers[number].origin == ORIGIN_SP;
    const uint64_t bytes = 0 - operands[1].imm.value.u;
    if (on_stack && bytes <= MAX_ALIGNMENT && (bytes & (bytes - 1)) == 0)
        run->state->alignment =
            (Alignment){run->symbol, run->state->registers[number].offset, (uint32_t)bytes};
    write_operand(run, &operands[0], on_stack ? (Value){run->symbol, 0} : unknown);
}

static void clobber_outputs(Execution *run, const Instruction *instruction) {
    for (unsigned i = 0; i < instruction->info.operand_count; i++)
        if (instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            write_operand(run, &instruction->operands[i], unknown);
}

/* A memory fence or stack probe such as `or $0, (%rsp)` changes nothing. */
static bool adds_zero(const Instruction *instruction) {
    return instruction->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
           instruction->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
           instruction->operands[1].imm.value.u == 0;
}

static Value comparison_with_sp(const FrameState *state, const ZydisDecodedOperand *operands) {
    const int left = whole_register(&operands[0]);
    const int right = whole_register(&operands[1]);
    if (left == NO_REGISTER || right == NO_REGISTER || (left != RSP && right != RSP))
        return unknown;
    return state->registers[left == RSP ? right : left];
}

Value frame_state_execute(FrameState *state, const Instruction *instruction, uint32_t symbol) {
    Execution run = {state, symbol, unknown};
    const ZydisDecodedOperand *operands = instruction->operands;
    state->compared_with_sp = unknown;
    switch (instruction->info.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        push(&run, read_operand(&run, &operands[0]));
        break;
    case ZYDIS_MNEMONIC_PUSHFQ:
        push(&run, unknown);
        break;
    case ZYDIS_MNEMONIC_POP:
        write_operand(&run, &operands[0], pop(&run));
        break;
    case ZYDIS_MNEMONIC_POPFQ:
        pop(&run);
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        leave(&run);
        break;
    case ZYDIS_MNEMONIC_MOV:
        move(&run, operands);
        break;
    case ZYDIS_MNEMONIC_XCHG:
        exchange(&run, operands);
        break;
    case ZYDIS_MNEMONIC_LEA:
        write_operand(&run, &operands[0], address_of(state, &operands[1]));
        break;
    case ZYDIS_MNEMONIC_ADD:
        if (!adds_zero(instruction)) add(&run, operands, 1);
        break;
    case ZYDIS_MNEMONIC_SUB:
        add(&run, operands, -1);
        break;
    case ZYDIS_MNEMONIC_OR:
        if (!adds_zero(instruction)) clobber_outputs(&run, instruction);
        break;
    case ZYDIS_MNEMONIC_AND:
        align(&run, operands);
        break;
    case ZYDIS_MNEMONIC_CMP:
        state->compared_with_sp = comparison_with_sp(state, operands);
        break;
    case ZYDIS_MNEMONIC_CALL:
        call(&run, instruction);
        break;
    case ZYDIS_MNEMONIC_SYSCALL:
        state->registers[RAX] = state->registers[RCX] = state->registers[R11] = unknown;
        break;
    default:
        clobber_outputs(&run, instruction);
    }
    return run.loaded_from;
}

void frame_state_branch(FrameState *state, const Instruction *branch, bool taken) {
    const bool equal = branch->info.mnemonic == (taken ? ZYDIS_MNEMONIC_JZ : ZYDIS_MNEMONIC_JNZ);
    if (equal && state->compared_with_sp.origin == ORIGIN_SP)
        state->registers[RSP] = state->compared_with_sp;
    state->compared_with_sp = unknown;
    if (branch->info.mnemonic == ZYDIS_MNEMONIC_LOOP) state->registers[RCX] = unknown;
}

bool frame_state_meet(FrameState *state, const FrameState *other, uint32_t symbol) {
    bool changed = state->compared_with_sp.origin != ORIGIN_UNKNOWN;
    state->compared_with_sp = unknown;
    for (unsigned number = 0; number < CPU_REGISTERS; number++) {
        Value *value = &state->registers[number];
        const Value merged = number == RSP ? (Value){symbol, 0} : unknown;
        if (value_equal(*value, other->registers[number]) || value_equal(*value, merged)) continue;
        *value = merged;
        changed = true;
    }
    unsigned kept = 0;
    for (unsigned i = 0; i < state->slot_count; i++)
        if (value_equal(frame_state_peek(other, state->slots[i].address), state->slots[i].content))
            state->slots[kept++] = state->slots[i];
    changed |= kept != state->slot_count;
    state->slot_count = kept;
    return changed;
}
