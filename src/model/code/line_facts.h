/* What a line's machine code says about its time. */
#pragma once

#include "model/code/listing.h"

/* Samples of a line that landed just after a slow kind of instruction. */
typedef struct {
    Delay delay;
    uint32_t line; /* that instruction's, as a line's place (see ProfilePlace.own) */
    Tally tally;
} Cause;

/* These cover the line's sampled basic blocks, with what is inlined into it. */
typedef struct {
    uint32_t arithmetic[WIDTH_COUNT]; /* instructions */
    double mix[WIDTH_COUNT];          /* the same, each weighted by its block's time */
    uint32_t instructions;
    bool is_interleaved; /* another line's instructions lie between its own */
    bool is_moved;       /* it runs after a later line of its function, in straight code */
    GArray *causes;      /* those that stand out from the noise, largest first */
    double own_s;

    const Listed *last; /* while building */
} LineFacts;

/* A table from a line's place to its LineFacts. */
GHashTable *line_facts_build(const Selection *selection);

/* The part of the line's arithmetic, by `mix`, that has this width. */
double line_mix_share(const LineFacts *facts, Width width);
