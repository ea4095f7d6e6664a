/* usage: print_places FILE STRIDE
   Prints "ADDRESS", then "NAME<tab>FILE<tab>LINE" for each inlined level from the innermost, for
   every STRIDEth instruction that has a line. against_symbolizer.py compares them. */
#include "code/elf/debug_info.h"
#include "code/elf/functions.h"
#include "code/isa/listing.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

static void print_function(DebugInfo *info, const Function *function, uint64_t stride) {
    static uint64_t seen;
    const Code code = {function->range, function->code->bytes +
                                            (function->range.start - function->code->range.start)};
    g_autoptr(GArray) rows = debug_info_places(info, function->range, NULL);
    g_autoptr(GArray) instructions = decode_all(&code);
    for (unsigned i = 0; i < instructions->len; i++) {
        const uint64_t address = AT(instructions, Decoded, i)->address;
        const unsigned count = count_up_to(rows, address);
        if (++seen % stride) continue;
        printf("0x%" PRIx64 "\n", address);
        for (const SourcePlace *place = count ? AT(rows, PlaceRow, count - 1)->place : NULL; place;
             place = place->caller)
            printf("%s\t%s\t%" PRIu64 "\n", place->function ? place->function->name : "",
                   place->file ? place->file : "", place->line);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    Binary *binary = binary_open(argv[1], open(argv[1], O_RDONLY));
    DebugInfo *info = debug_info_open(argv[1], open(argv[1], O_RDONLY));
    FunctionIndex *index = binary ? function_index_new(binary) : NULL;
    const bool has_both = binary && info;
    const Function *last = NULL;
    for (unsigned i = 0; has_both && i < binary->symbols->len; i++) {
        const Function *function =
            function_index_find(index, AT(binary->symbols, Symbol, i)->range.start);
        if (function && function != last && function->bounds == BOUNDS_DECLARED)
            print_function(info, last = function, g_ascii_strtoull(argv[2], NULL, 10));
    }
    function_index_free(index);
    debug_info_free(info);
    binary_free(binary);
    return has_both ? 0 : 1;
}
