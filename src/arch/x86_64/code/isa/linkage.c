/* How control passes between functions: calls, tail calls, PLT stubs and signal returns. */
#include "abi/calling.h"
#include "code/isa/decode.h"

#include <string.h>

enum { SHORTEST_CALL = 2, LONGEST_CALL = 8, USUAL_STUB_BYTES = 16, WORD = 8 };

unsigned calls_before(const Code *code, uint64_t address, Target targets[MAX_CALL_READINGS]) {
    unsigned count = 0;
    Instruction instruction;
    for (unsigned length = SHORTEST_CALL; length <= LONGEST_CALL; length++)
        if (decode_flow(code, address - length, &instruction) && instruction.flow == FLOW_CALL &&
            instruction.next == address)
            targets[count++] = instruction.target;
    return count;
}

GArray *function_exits(const Code *code, Range function) {
    GArray *exits = ARRAY_OF(Target);
    Instruction instruction;
    bool runs_on = false;
    for (uint64_t address = function.start; address < function.end; address = instruction.next) {
        decode_flow(code, address, &instruction);
        if ((instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH) &&
            !range_has(function, instruction.target.address))
            g_array_append_val(exits, instruction.target);
        /* A call at the very end is one that never returns. */
        if (instruction.info.mnemonic != ZYDIS_MNEMONIC_NOP)
            runs_on = instruction.flow == FLOW_NEXT || instruction.flow == FLOW_BRANCH;
    }
    if (runs_on) {
        const Target next = {skip_padding(code, function.end, code->range.end), 0};
        g_array_append_val(exits, next);
    }
    return exits;
}

Range stub_around(Range table, uint64_t entry_size, uint64_t address) {
    const uint64_t size = entry_size == WORD ? WORD : USUAL_STUB_BYTES;
    const uint64_t start = address - (address - table.start) % size;
    return (Range){start, MIN(start + size, table.end)};
}

uint64_t stub_pointer(const Code *code, Range stub) {
    Instruction instruction;
    for (uint64_t address = stub.start; address < stub.end; address = instruction.next)
        if (decode_flow(code, address, &instruction) && instruction.flow == FLOW_JUMP)
            return instruction.target.pointer;
    return 0;
}

/* A lazy stub pushes an index and jumps to the table's first entry, which pushes a GOT word. */
Rule stub_rule(const Code *code, Range stub, uint64_t site_address) {
    int32_t depth = 0;
    Instruction instruction;
    for (uint64_t address = stub.start; address < stub.end; address = instruction.next) {
        if (!decode_flow(code, address, &instruction)) break;
        if (instruction.info.mnemonic != ZYDIS_MNEMONIC_PUSH) continue;
        if (rip_relative_address(&instruction)) depth += WORD;
        if (address < site_address) depth += WORD;
    }
    return rule_for_depth(depth);
}

bool is_signal_return(const Code *code, uint64_t address) {
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    enum { SYSCALL_OFFSET = 7 };
    for (uint64_t back = 0; back <= SYSCALL_OFFSET; back += SYSCALL_OFFSET) {
        const uint64_t start = address - back;
        if (range_has(code->range, start) && code->range.end - start >= sizeof sigreturn &&
            memcmp(code->bytes + (start - code->range.start), sigreturn, sizeof sigreturn) == 0)
            return true;
    }
    return false;
}
