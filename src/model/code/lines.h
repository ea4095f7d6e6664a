/* The rows of the lines view, which the source listing and annotate use too. */
#pragma once

#include "model/code/line_facts.h"
#include "model/code/line_work.h"
#include "model/select/rows.h"

typedef struct {
    Query query;
    Selection *selection;
    Rows rows; /* with their parts; a row without a line stands for a whole function */
    bool omits_libraries;
    GHashTable *facts; /* see line_facts_build */
    LineWorks *works;
} Lines;

/* Picks the lines of `whole` by the options' function, file, sort and limits. */
Lines *lines_new(const Selection *whole, const RowOptions *options);
void lines_free(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

static inline const ProfilePlace *lines_place(const Lines *lines, const Row *row) {
    return profile_place_of(lines->selection->profile, row->location);
}

/* NULL if no sample fell among the line's instructions. */
static inline const LineFacts *lines_facts(const Lines *lines, const ProfilePlace *place) {
    const LineFacts *facts = g_hash_table_lookup(lines->facts, KEY(place->own));
    return facts && facts->instructions ? facts : NULL;
}

/* A row without a line has the work of its samples. */
LineWork lines_work(const Lines *lines, const Row *row);

/* Adds sentences about missing debug information and doubtful source to `warnings`. */
void lines_add_warnings(const Selection *selection, GPtrArray *warnings);
