/* Finds the functions in code that has neither symbols nor unwind tables. A function starts where
   something calls, and ends where control stops with no jump leading further. */
#include "code/isa/decode.h"

enum { FOLLOWS_STOP = 1, IS_CALLED = 2, IS_KNOWN = 4 };

/* Marks calls, addresses taken, and the places that the instruction before cannot reach. */
static void mark_starts(const Code *code, Range gap, uint8_t *marks) {
    Instruction instruction;
    for (uint64_t address = gap.start; address < gap.end;) {
        decode_flow(code, address, &instruction);
        uint64_t named = instruction.flow == FLOW_CALL ? instruction.target.address : 0;
        if (instruction.info.mnemonic == ZYDIS_MNEMONIC_LEA)
            named = rip_relative_address(&instruction);
        if (range_has(gap, named) && named != instruction.next)
            marks[named - gap.start] |= IS_CALLED;

        address = instruction.next;
        if (falls_through(&instruction) && instruction.flow != FLOW_CALL) continue;
        if (instruction.flow != FLOW_CALL) address = skip_padding(code, address, gap.end);
        const uint64_t resumes = skip_padding(code, address, gap.end);
        if (resumes < gap.end) marks[resumes - gap.start] |= FOLLOWS_STOP;
    }
}

static bool is_start(uint8_t marks) {
    return marks & IS_KNOWN || (marks & IS_CALLED && marks & FOLLOWS_STOP);
}

/* The code from `piece.start` that hangs together by jumps. *lowest is its lowest jump target
   above `floor`. */
static uint64_t piece_end(const Code *code, Range piece, uint64_t floor, uint64_t *lowest) {
    uint64_t reach = piece.start;
    Instruction instruction;
    for (uint64_t address = piece.start; address < piece.end; address = instruction.next) {
        decode_flow(code, address, &instruction);
        const uint64_t target = instruction.flow == FLOW_CALL ? 0 : instruction.target.address;
        if (range_has(piece, target)) reach = MAX(reach, target);
        if (target > floor) *lowest = MIN(*lowest, target);
        if (!falls_through(&instruction) && instruction.next > reach)
            return MIN(instruction.next, piece.end);
    }
    return piece.end;
}

/* `span` has a start at its beginning and no other that we are sure of. */
static void split_span(const Code *code, Range span, GArray *functions) {
    const unsigned first = functions->len;
    for (uint64_t start = span.start; (start = skip_padding(code, start, span.end)) < span.end;) {
        uint64_t lowest = start;
        Range function = {start, piece_end(code, (Range){start, span.end}, span.start, &lowest)};
        start = function.end;
        /* A jump into the middle of earlier code comes from a case of that function's switch. */
        while (functions->len > first && lowest < function.start) {
            const Range before = *AT(functions, Range, functions->len - 1);
            if (lowest == before.start && before.end <= function.start) break;
            function.start = before.start;
            g_array_set_size(functions, functions->len - 1);
        }
        g_array_append_val(functions, function);
    }
}

GArray *discover_functions(const Code *code, Range gap, const GArray *starts) {
    GArray *functions = ARRAY_OF(Range);
    g_autofree uint8_t *marks = g_malloc0(gap.end - gap.start + 1);
    for (unsigned i = count_up_to(starts, gap.start); i < count_up_to(starts, gap.end); i++)
        marks[g_array_index(starts, uint64_t, i) - gap.start] |= IS_KNOWN;
    mark_starts(code, gap, marks);

    Range span = {gap.start, gap.start + 1};
    for (; span.end <= gap.end; span.end++) {
        if (span.end < gap.end && !is_start(marks[span.end - gap.start])) continue;
        split_span(code, span, functions);
        span.start = span.end;
    }
    return functions;
}
