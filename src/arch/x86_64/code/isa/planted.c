/* Recognises the return address at the bottom of a coroutine's stack. */
#include "code/isa/decode.h"

enum { LONGEST_MAKER = 512 }; /* bytes */

/* The function takes the address, and returns before it gets there. It has no computed jump, as one
   that takes the address of a label for its own use would. */
bool is_planted_return(const Code *code, Range function, uint64_t address) {
    if (!range_has(function, address) || address - function.start > LONGEST_MAKER) return false;
    Target calls[MAX_CALL_READINGS];
    if (calls_before(code, address, calls)) return false;
    bool is_taken = false;
    Instruction instruction;
    for (uint64_t at = function.start; at < address && decode(code, at, &instruction);
         at = instruction.next) {
        if (instruction.flow == FLOW_RETURN) return is_taken;
        const bool jumps = instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH;
        if (jumps && (!instruction.target.address || instruction.target.address >= address)) break;
        is_taken |= instruction.info.mnemonic == ZYDIS_MNEMONIC_LEA &&
                    rip_relative_address(&instruction) == address;
    }
    return false;
}
