/* Derives rules by analysis for code that has unwind tables, and compares them with the tables at
   every instruction.

   usage: against_tables [--list] LIBRARY MOST_WRONG_PER_MILLION LEAST_ANSWERED_PERCENT [STRIDE]

   Only every STRIDE-th function is compared. --list prints the first disagreement in each. */
#include "code/elf/functions.h"
#include "code/elf/tables.h"
#include "code/isa/decode.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A search to the return from every instruction would be quadratic. */
enum { RETURN_SEARCHES_PER_FUNCTION = 24 };

typedef enum { AGREES, OTHER_BASE, DISAGREES, NO_ANSWER, VERDICTS } Verdict;

typedef struct {
    const char *name;
    uint64_t counts[VERDICTS];
    uint64_t disagreeing_functions;
    const Function *last_disagreeing;
} Score;

static bool list;

static bool is_in_frame(Place place) {
    return place.kind == PLACE_MEMORY && place.base == BASE_CFA;
}

/* A value that is both in a register and in the frame is rightly found in either place. */
static bool slots_differ(Place a, Place b) {
    return is_in_frame(a) && is_in_frame(b) && a.offset != b.offset;
}

static Verdict judge(const Rule *table, const Rule *derived) {
    if (derived->kind == RULE_NONE) return NO_ANSWER;
    for (unsigned i = 0; i < CPU_PRESERVED; i++)
        if (slots_differ(table->preserved[i], derived->preserved[i])) return DISAGREES;
    if (table->cfa.kind != derived->cfa.kind || table->cfa.base != derived->cfa.base)
        return OTHER_BASE;
    return table->cfa.offset == derived->cfa.offset && table->cfa_addend == derived->cfa_addend &&
                   !slots_differ(table->return_address, derived->return_address)
               ? AGREES
               : DISAGREES;
}

static void add(Score *score, const Function *function, uint64_t address, const Rule *table,
                Rule derived) {
    const Verdict verdict = judge(table, &derived);
    score->counts[verdict]++;
    if (verdict != DISAGREES || score->last_disagreeing == function) return;
    score->last_disagreeing = function;
    score->disagreeing_functions++;
    g_autofree char *name = function_name(function);
    if (list)
        printf("%s: %s at 0x%" PRIx64 ": table r%d%+d, analysis r%d%+d\n", score->name, name,
               address, table->cfa.base, table->cfa.offset, derived.cfa.base, derived.cfa.offset);
}

static void compare_function(Function *function, Score *entry, Score *forward) {
    const uint64_t spacing =
        (function->range.end - function->range.start) / RETURN_SEARCHES_PER_FUNCTION;
    uint64_t next_search = 0;
    Instruction instruction;
    for (uint64_t address = function->range.start;
         (address = skip_padding(function->code, address, function->range.end)) <
         function->range.end;
         address = instruction.next) {
        decode_flow(function->code, address, &instruction);
        const Rule table = binary_table_rule(function->binary, address);
        if (table.kind != RULE_CALL) continue;
        add(entry, function, address, &table, function_analysed_row(function, address).rule);
        if (address < next_search) continue;
        next_search = address + spacing;
        add(forward, function, address, &table,
            analyse_to_return(function->code, function->range, address | SITE_INTERRUPTED));
    }
}

static bool report(const Score *score, double most_wrong_per_million,
                   double least_answered_percent) {
    const uint64_t *counts = score->counts;
    const double answered = (double)(counts[AGREES] + counts[OTHER_BASE] + counts[DISAGREES]);
    const double total = answered + (double)counts[NO_ANSWER];
    const double comparable = (double)(counts[AGREES] + counts[DISAGREES]);
    printf("%-12s %.0f instructions, %.2f%% answered; %.0f in the table's terms, of which %.4f%% "
           "agree "
           "(%" PRIu64 " do not, in %" PRIu64 " functions)\n",
           score->name, total, 100 * answered / total, comparable,
           100 * (double)counts[AGREES] / comparable, counts[DISAGREES],
           score->disagreeing_functions);
    return comparable > 0 &&
           1e6 * (double)counts[DISAGREES] <= most_wrong_per_million * comparable &&
           100 * answered >= least_answered_percent * total;
}

int main(int argc, char **argv) {
    list = argc > 1 && strcmp(argv[1], "--list") == 0;
    argv += list;
    argc -= list;
    Binary *binary = argc >= 4 ? binary_open(argv[1], open(argv[1], O_RDONLY | O_CLOEXEC)) : NULL;
    if (!binary) return 2;
    const unsigned stride = argc > 4 ? (unsigned)g_ascii_strtoull(argv[4], NULL, 10) : 1;
    FunctionIndex *index = function_index_new(binary);
    g_autoptr(GArray) ranges = tables_list_functions(binary->elf, &binary->head);
    Score entry = {.name = "from entry"};
    Score forward = {.name = "to return"};
    for (unsigned i = 0; i < ranges->len; i += stride) {
        const uint64_t start = AT(ranges, Range, i)->start;
        Function *function = function_index_find(index, start);
        if (function && function->bounds == BOUNDS_DECLARED && function->range.start == start)
            compare_function(function, &entry, &forward);
    }
    const double most_wrong = g_ascii_strtod(argv[2], NULL);
    const double least_answered = g_ascii_strtod(argv[3], NULL);
    const bool entry_passes = report(&entry, most_wrong, least_answered);
    const bool forward_passes = report(&forward, 10 * most_wrong, least_answered - 10);
    function_index_free(index);
    binary_free(binary);
    return entry_passes && forward_passes ? 0 : 1;
}
