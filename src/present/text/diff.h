/* A comparison, as text or JSON. docs/diff.md lists the keys, which scripts rely on. */
#pragma once

#include "model/compare/comparison.h"
#include "present/wording/terminal.h"

#include <jansson.h>

typedef struct {
    const Comparison *comparison;
    TimeKind time;
    double gate_limit; /* a share of the whole; negative for no gate */
    bool shows_all;    /* the rows that did not change too */
} Diff;

void diff_print(const Diff *diff, Terminal *terminal);
json_t *diff_json(const Diff *diff);

/* A sentence about the gate's verdict. The caller frees it. */
char *diff_describe_gate(const Diff *diff);
