/* Works out how to move a function's first instructions. */
#include "abi/detour.h"
#include "code/isa/decode.h"

#include <string.h>

enum { SHORT_JUMP_REACH = 160 };

static DetourStep *add_step(Detour *detour, uint64_t origin, const void *bytes, size_t size) {
    const uint8_t start = detour->step_count ? detour->steps[detour->step_count - 1].end : 0;
    DetourStep *step = &detour->steps[detour->step_count++];
    memcpy(detour->code + start, bytes, size);
    *step = (DetourStep){.start = start, .end = (uint8_t)(start + size), .origin = (uint8_t)origin};
    return step;
}

/* `opcode` is followed by a 32-bit displacement. */
static DetourStep *add_relative(Detour *detour, uint64_t origin, const char *opcode,
                                uint64_t target) {
    uint8_t bytes[6] = {(uint8_t)opcode[0], (uint8_t)opcode[1]};
    DetourStep *step = add_step(detour, origin, bytes, strlen(opcode) + 4);
    step->displacement = step->end - 4;
    step->target = (int32_t)target;
    return step;
}

static bool move(Detour *detour, const Code *code, uint64_t entry, const Instruction *instruction) {
    const uint64_t origin = instruction->address - entry;
    const Target target = instruction->target;
    const uint64_t pointer = rip_relative_address(instruction);
    if (instruction->flow == FLOW_CALL) {
        /* It must return into the function, where there are unwind tables. */
        if (!target.address && !target.pointer) return false;
        add_relative(detour, origin, "\xff\x35", 0)->to_return_word = true;
        add_relative(detour, origin, target.address ? "\xe9" : "\xff\x25",
                     (target.address | target.pointer) - entry)
            ->pushed = 8;
    } else if (instruction->flow == FLOW_JUMP && target.address) {
        add_relative(detour, origin, "\xe9", target.address - entry);
    } else if (instruction->flow == FLOW_BRANCH) {
        const uint8_t opcode = instruction->info.opcode;
        if (opcode < 0x70 || opcode > 0x8f) return false; /* loop and jrcxz have no long form */
        add_relative(detour, origin, (char[]){0x0f, (char)(0x80 | (opcode & 0xf)), 0},
                     target.address - entry);
    } else {
        DetourStep *step =
            add_step(detour, origin, code->bytes + (instruction->address - code->range.start),
                     instruction->info.length);
        step->displacement = pointer ? step->start + instruction->info.raw.disp.offset : 0;
        step->target = (int32_t)(pointer - entry);
    }
    return true;
}

/* Short jumps are decoded. Long ones are searched for as bytes, which errs only towards caution. */
static bool is_jumped_into(const Code *code, Range function, Range moved) {
    Instruction instruction;
    for (uint64_t at = function.start; at < MIN(function.end, function.start + SHORT_JUMP_REACH);
         at = instruction.next)
        if (decode_flow(code, at, &instruction) && instruction.flow != FLOW_CALL &&
            range_has(moved, instruction.target.address))
            return true;
    const uint8_t *bytes = code->bytes + (function.start - code->range.start);
    for (uint64_t i = 2; i + 4 <= function.end - function.start; i++) {
        int32_t displacement = 0;
        memcpy(&displacement, bytes + i, sizeof displacement);
        const uint64_t target = function.start + i + 4 + (uint64_t)displacement;
        /* A long jump to the entry is a tail call, which may go through the hook again. */
        if (target > moved.start && target < moved.end &&
            (bytes[i - 1] == 0xe9 || (bytes[i - 2] == 0x0f && bytes[i - 1] >> 4 == 8)))
            return true;
    }
    return false;
}

bool plan_detour(const Code *code, Range function, Detour *detour) {
    const uint64_t entry = function.start;
    const uint64_t jump_end = entry + DETOUR_JUMP_BYTES;
    *detour = (Detour){0};
    if (!range_has(code->range, entry) || MAX(jump_end, function.end) > code->range.end)
        return false;
    Instruction instruction = {.next = entry, .flow = FLOW_NEXT};
    while (instruction.next < jump_end && falls_through(&instruction))
        if (!decode_flow(code, instruction.next, &instruction) ||
            !move(detour, code, entry, &instruction))
            return false;
    if (instruction.next < jump_end && skip_padding(code, instruction.next, jump_end) != jump_end)
        return false;
    if (falls_through(&instruction) && instruction.flow != FLOW_CALL)
        add_relative(detour, instruction.next - entry, "\xe9", instruction.next - entry);
    detour->moved_bytes = (uint8_t)(instruction.next - entry);
    memcpy(detour->replaced, code->bytes + (entry - code->range.start), sizeof detour->replaced);
    return !is_jumped_into(code, function, (Range){entry, jump_end});
}
