/* The time at each line of a source file, over all the functions and modules that share the line.
 */
#pragma once

#include "model/select/selection.h"

typedef struct {
    uint64_t line;
    Tally total, self;
    uint32_t last_path; /* plus 1 */
} LineTotal;

typedef struct {
    uint32_t file;
    double self_s;
    GArray *totals; /* LineTotals, by line */
    GArray *spans;  /* Ranges of lines that the chosen functions cover, sorted */
} FileLines;

/* FileLines, the most self time first. The patterns may be NULL. */
GPtrArray *file_lines_build(const Selection *selection, const char *function_pattern,
                            const char *file_pattern);
