#include "code/elf/tables.h"

#include "abi/calling.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

/* Reads the 32-bit word at a virtual address. */
static bool read_word(const GElf_Phdr *segment, const uint8_t *file, uint64_t address,
                      int32_t *word) {
    if (segment->p_filesz < sizeof *word ||
        address - segment->p_vaddr > segment->p_filesz - sizeof *word)
        return false;
    memcpy(word, file + segment->p_offset + (address - segment->p_vaddr), sizeof *word);
    return true;
}

static bool find_segment(Elf *elf, size_t file_size, uint32_t type, uint64_t address,
                         GElf_Phdr *segment) {
    for (int i = 0; gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == type && (!address || address - segment->p_vaddr < segment->p_filesz))
            return segment->p_offset <= file_size &&
                   segment->p_filesz <= file_size - segment->p_offset;
    return false;
}

/* libdw finds the entry for an address but does not list entries, so this reads the search table
   of .eh_frame_hdr, in the one encoding that linkers write. */
GArray *tables_list_functions(Elf *elf, const FileHead *head) {
    enum {
        HEADER = 1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 | DW_EH_PE_udata4 << 16 |
                 (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24,
        COUNT_AT = 8,
        ROWS_AT = 12,
        FDE_START_AT = 8,
        FDE_SIZE_AT = 12,
    };
    GArray *functions = ARRAY_OF(Range);
    const uint8_t *file = head->bytes;
    GElf_Phdr index;
    GElf_Phdr frames;
    int32_t header = 0;
    int32_t frames_offset = 0;
    int32_t count = 0;
    if (!file || !find_segment(elf, head->size, PT_GNU_EH_FRAME, 0, &index)) return functions;
    const uint64_t base = index.p_vaddr;
    if (!read_word(&index, file, base, &header) || header != HEADER ||
        !read_word(&index, file, base + 4, &frames_offset) ||
        !read_word(&index, file, base + COUNT_AT, &count) ||
        !find_segment(elf, head->size, PT_LOAD, base + 4 + (uint64_t)frames_offset, &frames))
        return functions;

    for (uint64_t row = base + ROWS_AT; count-- > 0; row += 8) {
        int32_t start = 0;
        int32_t entry = 0;
        int32_t own_start = 0;
        int32_t size = 0;
        if (!read_word(&index, file, row, &start) || !read_word(&index, file, row + 4, &entry))
            break;
        const uint64_t fde = base + (uint64_t)entry;
        const uint64_t address = base + (uint64_t)start;
        /* Agreement on the start shows that the entry has the usual 32-bit encoding too. */
        if (read_word(&frames, file, fde + FDE_START_AT, &own_start) &&
            fde + FDE_START_AT + (uint64_t)own_start == address &&
            read_word(&frames, file, fde + FDE_SIZE_AT, &size) && size > 0) {
            const Range range = {address, address + (uint64_t)size};
            g_array_append_val(functions, range);
        }
    }
    sort_by_address(functions);
    return functions;
}

/* Reduces an expression of the form `base + offset`, optionally loaded and then added to. */
static Place reduce(const Dwarf_Op *ops, size_t count, int32_t *addend) {
    Place place = {0};
    for (size_t i = 0; i < count; i++) {
        const Dwarf_Op *op = &ops[i];
        int32_t *sum = place.kind == PLACE_MEMORY ? addend : &place.offset;
        if (i == 0 && op->atom >= DW_OP_breg0 && op->atom < DW_OP_breg0 + CPU_REGISTERS)
            place = place_value(op->atom - DW_OP_breg0, (int32_t)op->number);
        else if (i == 0 && op->atom == DW_OP_bregx && op->number < CPU_REGISTERS)
            place = place_value((unsigned)op->number, (int32_t)op->number2);
        else if (i == 0 && op->atom == DW_OP_call_frame_cfa)
            place = place_value(BASE_CFA, 0);
        else if (op->atom == DW_OP_deref && place.kind == PLACE_VALUE)
            place.kind = PLACE_MEMORY;
        else if (op->atom != DW_OP_plus_uconst ||
                 __builtin_add_overflow(*sum, (int64_t)op->number, sum))
            return (Place){0};
    }
    return place;
}

/* `unspecified` stands for both "same value" and "undefined", which libdw's defaults confuse. */
static Place register_place(Dwarf_Frame *frame, int number, Place unspecified) {
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0) return (Place){0};
    if (count == 0) return unspecified;
    if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < CPU_REGISTERS)
        return place_value((unsigned)ops[0].number, 0);
    /* libdw pushes the CFA before every expression, whether or not that uses it. */
    if (count > 1 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom >= DW_OP_breg0 &&
        ops[1].atom <= DW_OP_breg31) {
        ops++;
        count--;
    }
    const bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    int32_t addend = 0;
    Place place = reduce(ops, count - is_value, &addend);
    if (addend || (!is_value && place.kind != PLACE_VALUE)) return (Place){0};
    if (!is_value) place.kind = PLACE_MEMORY;
    return place;
}

static Rule rule_from_frame(Dwarf_Frame *frame) {
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    Rule rule = {.kind = RULE_CALL};
    rule.return_address =
        register_place(frame, dwarf_frame_info(frame, NULL, NULL, NULL), unstated_return_address());
    if (rule.return_address.kind == PLACE_NOWHERE) return (Rule){.kind = RULE_OUTERMOST};
    if (dwarf_frame_cfa(frame, &ops, &count) == 0) rule.cfa = reduce(ops, count, &rule.cfa_addend);
    if (rule.cfa.kind == PLACE_UNKNOWN || rule.return_address.kind == PLACE_UNKNOWN)
        return (Rule){0};
    for (unsigned i = 0; i < CPU_PRESERVED; i++) {
        const unsigned number = cpu_preserved_register(i);
        rule.preserved[i] = register_place(frame, (int)number, place_value(number, 0));
    }
    return rule;
}

Rule tables_find_rule(Dwarf_CFI *table, uint64_t address) {
    Dwarf_Frame *frame = NULL;
    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0) return (Rule){0};
    const Rule rule = rule_from_frame(frame);
    free(frame);
    return rule;
}
