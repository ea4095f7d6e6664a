/* Runs just enough of a loop to get its addresses: the moves and integer arithmetic that compilers
   use for indexing. Whatever else is written becomes unknown. */
#include "code/counting/accesses.h"
#include "code/counting/registers.h"
#include "code/isa/arithmetic.h"

enum { MAX_STEPS = 6000, WHOLE_ITERATIONS = 3, MAX_ACCESSES = 256 };

typedef struct {
    uint64_t bits;
    bool is_known;
    bool is_data; /* it comes from memory whose address changes, or from a vector register */
} Number;

typedef struct {
    Number address, before; /* in this iteration, and the last */
    uint32_t visits;
    Access access;
} Operand;

typedef struct {
    const LoopView *view;
    Number registers[CPU_REGISTERS];
    GHashTable *stored;  /* address -> Number */
    GHashTable *seen;    /* instruction -> Operand */
    GPtrArray *operands; /* in the order met */
} Emulator;

static Number known(uint64_t bits) {
    return (Number){bits, true, false};
}

static Number combined(Number a, Number b, uint64_t bits) {
    return (Number){bits, a.is_known && b.is_known, a.is_data || b.is_data};
}

static Number narrowed(Number number, unsigned bits, bool is_signed) {
    if (bits == 0 || bits >= 64) return number;
    const uint64_t high = number.bits << (64 - bits);
    number.bits = is_signed ? (uint64_t)((int64_t)high >> (64 - bits)) : high >> (64 - bits);
    return number;
}

static Number register_value(const Emulator *emulator, ZydisRegister name) {
    const int number = general_register(name);
    if (name == ZYDIS_REGISTER_NONE) return known(0);
    if (number == NO_REGISTER)
        return (Number){.is_data = ZydisRegisterGetClass(name) != ZYDIS_REGCLASS_FLAGS};
    return emulator->registers[number];
}

static Number address_of(const Emulator *emulator, const Instruction *instruction,
                         const ZydisDecodedOperand *operand) {
    if (operand->mem.segment == ZYDIS_REGISTER_FS) return (Number){0};
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        return known(rip_relative_address(instruction) + emulator->view->bias);
    const Number base = register_value(emulator, operand->mem.base);
    const Number index = register_value(emulator, operand->mem.index);
    return combined(base, index,
                    base.bits + index.bits * operand->mem.scale +
                        (uint64_t)operand->mem.disp.value);
}

static Operand *note_operand(Emulator *emulator, const Instruction *instruction,
                             const ZydisDecodedOperand *decoded) {
    Operand *operand = g_hash_table_lookup(emulator->seen, KEY(instruction->address));
    const Number address = address_of(emulator, instruction, decoded);
    if (!operand) {
        operand = g_new0(Operand, 1);
        const InstructionWork work = instruction_work(instruction);
        operand->access =
            (Access){.instruction = instruction->address,
                     .bytes = (uint32_t)(code_work_bytes(&work.fixed) +
                                         code_work_bytes(&work.each) * work.amount.lanes)};
        if (is_read(decoded) && is_written(decoded)) operand->access.bytes /= 2;
        g_hash_table_insert(emulator->seen, KEY(instruction->address), operand);
        if (decoded->mem.base != ZYDIS_REGISTER_RIP &&
            !(is_stack_slot(decoded) &&
              address.bits - emulator->registers[RSP].bits + CPU_RED_ZONE <
                  16 * (uint64_t)CPU_PAGE))
            g_ptr_array_add(emulator->operands, operand);
    }
    operand->before = operand->address;
    operand->address = address;
    operand->visits++;
    return operand;
}

static Number load(const Emulator *emulator, const Operand *operand, unsigned bits) {
    const Number address = operand->address;
    const bool has_moved = operand->visits > 1 && address.bits != operand->before.bits;
    const Number *stored = g_hash_table_lookup(emulator->stored, KEY(address.bits));
    Number value = {0};
    StackMemory *memory = emulator->view->memory;
    const unsigned skipped = address.bits % 8;
    if (address.is_known && stored) {
        value = *stored;
    } else if (address.is_known && 8 * skipped + bits <= 64) {
        value.is_known = memory->read(memory, address.bits - skipped, &value.bits);
        value.bits >>= 8 * skipped;
    }
    value.is_data |= has_moved || address.is_data;
    return value;
}

static Number value_of(const Emulator *emulator, const ZydisDecodedOperand *decoded,
                       const Operand *memory) {
    if (decoded->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return known(decoded->imm.value.u);
    if (decoded->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return narrowed(register_value(emulator, decoded->reg.value), decoded->size, false);
    return memory ? narrowed(load(emulator, memory, decoded->size), decoded->size, false)
                  : (Number){0};
}

/* What an instruction writes to its first operand. */
static Number result_of(const Emulator *emulator, const Instruction *instruction,
                        const Operand *memory) {
    const ZydisDecodedOperand *operands = instruction->operands;
    const ZydisMnemonic mnemonic = instruction->info.mnemonic;
    const unsigned count = instruction->info.operand_count_visible;
    if (mnemonic == ZYDIS_MNEMONIC_LEA) return address_of(emulator, instruction, &operands[1]);
    if (mnemonic == ZYDIS_MNEMONIC_CDQE) return narrowed(emulator->registers[RAX], 32, true);
    const ZydisDecodedOperand *first = &operands[count == 3];
    const Number a = is_read(first) ? value_of(emulator, first, memory) : known(0);
    const Number b = count > 1 ? value_of(emulator, &operands[count - 1], memory) : known(1);
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
        return b;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
        return narrowed(b, operands[1].size, true);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC:
        return combined(a, b, a.bits + b.bits);
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_DEC:
        return combined(a, b, a.bits - b.bits);
    case ZYDIS_MNEMONIC_NEG:
        return combined(a, b, -a.bits);
    case ZYDIS_MNEMONIC_IMUL:
        return count > 1 ? combined(a, b, a.bits * b.bits) : (Number){0};
    case ZYDIS_MNEMONIC_AND:
        return combined(a, b, a.bits & b.bits);
    case ZYDIS_MNEMONIC_OR:
        return combined(a, b, a.bits | b.bits);
    case ZYDIS_MNEMONIC_XOR:
        return operand_register(first) != NO_REGISTER &&
                       operand_register(first) == operand_register(&operands[1])
                   ? known(0)
                   : combined(a, b, a.bits ^ b.bits);
    case ZYDIS_MNEMONIC_SHL:
        return combined(a, b, a.bits << b.bits % 64);
    case ZYDIS_MNEMONIC_SHR:
        return combined(a, b, a.bits >> b.bits % 64);
    case ZYDIS_MNEMONIC_SAR:
        return combined(a, b,
                        (uint64_t)((int64_t)narrowed(a, first->size, true).bits >> b.bits % 64));
    default:
        return (Number){.is_data = a.is_data || b.is_data};
    }
}

static void execute(Emulator *emulator, const Instruction *instruction) {
    const ZydisDecodedOperand *operands = instruction->operands;
    const Operand *memory = NULL;
    for (unsigned i = 0; i < instruction->info.operand_count_visible; i++)
        if (is_memory_access(instruction, &operands[i]))
            memory = note_operand(emulator, instruction, &operands[i]);
    if (instruction->flow == FLOW_CALL) {
        for (unsigned number = 0; number < CPU_REGISTERS; number++)
            if (number != RSP && !is_preserved_register(number))
                emulator->registers[number] = (Number){0};
        return;
    }
    for (unsigned i = instruction->info.operand_count; i-- > 0;) {
        const int number = operand_register(&operands[i]);
        const bool is_store = i == 0 && memory && operands->type == ZYDIS_OPERAND_TYPE_MEMORY;
        if (!is_written(&operands[i]) || (number == NO_REGISTER && !is_store)) continue;
        Number result = i == 0 ? result_of(emulator, instruction, memory) : (Number){0};
        result.is_known &= operands[i].size >= 32;
        result = narrowed(result, operands[i].size, false);
        if (!is_store)
            emulator->registers[number] = result;
        else if (memory->address.is_known)
            g_hash_table_insert(emulator->stored, KEY(memory->address.bits),
                                copy_of(&result, sizeof result));
    }
}

static Access access_of(const Operand *operand, bool has_iterated) {
    Access access = operand->access;
    const bool has_stride = operand->address.is_known && operand->before.is_known;
    access.address = operand->address.is_known ? operand->address.bits : 0;
    access.stride = has_stride ? (int32_t)(operand->address.bits - operand->before.bits) : 0;
    access.kind = !has_iterated || operand->visits < WHOLE_ITERATIONS ? ACCESS_KINDS
                  : operand->address.is_data                          ? ACCESS_INDIRECT
                  : !has_stride                                       ? ACCESS_KINDS
                  : access.stride                                     ? ACCESS_STRIDED
                                                                      : ACCESS_FIXED;
    if (access.kind != ACCESS_STRIDED) access.stride = 0;
    return access;
}

GArray *follow_addresses(const LoopView *view, const Frame *frame, uint64_t *steps) {
    g_autoptr(GHashTable) stored = number_table_new(g_free);
    g_autoptr(GHashTable) seen = number_table_new(g_free);
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    Emulator emulator = {.view = view, .stored = stored, .seen = seen, .operands = operands};
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        emulator.registers[i] = (Number){frame->registers[i], frame->known >> i & 1, false};

    const FlowGraph *graph = view->graph;
    uint64_t at = site_pc(frame->site) - view->bias;
    int32_t block = graph_block_at(graph, at);
    const int32_t loop = block == NO_BLOCK ? NO_LOOP : graph_block(graph, block)->loop;
    const bool is_innermost = loop != NO_LOOP && !graph_loop(graph, loop)->has_inner_loops;
    unsigned iterations = 0;
    Instruction instruction;
    for (unsigned step = 0;
         step < MAX_STEPS && block != NO_BLOCK && iterations <= WHOLE_ITERATIONS &&
         decode(&graph->code, at, &instruction);
         step++, ++*steps) {
        execute(&emulator, &instruction);
        at = instruction.next;
        if (at < graph_block(graph, block)->range.end) continue;
        block = graph_usual_successor(graph, view->executions, loop, block);
        if (block != NO_BLOCK) at = graph_block(graph, block)->range.start;
        if (loop != NO_LOOP && block == graph_loop(graph, loop)->header)
            iterations += is_innermost ? 1 : WHOLE_ITERATIONS + 1;
    }
    GArray *accesses = ARRAY_OF(Access);
    for (unsigned i = 0; i < MIN(operands->len, MAX_ACCESSES); i++) {
        const Access access =
            access_of(operands->pdata[i], is_innermost && iterations > WHOLE_ITERATIONS);
        g_array_append_val(accesses, access);
    }
    sort_by_address(accesses);
    return accesses;
}
