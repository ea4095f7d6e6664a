/* Groups paths into the rows of the tree, callers and flat views. */
#pragma once

#include "profile/selection.h"

typedef enum { LAYOUT_TREE, LAYOUT_CALLERS, LAYOUT_FLAT } Layout;
typedef enum { SORT_DEFAULT, SORT_TOTAL, SORT_SELF, SORT_NAME } Sort;

typedef struct {
    Layout layout;
    Sort sort;
    const char *function; /* a pattern for the top rows, or NULL */
    uint32_t max_levels;  /* 0 for no limit */
    uint32_t max_rows;    /* at the top; 0 for no limit */
    bool by_self;         /* the limits apply to the top rows' self time, as always for callers */
    double min_share;     /* 0 to 1 */
    uint64_t min_samples;
    double noise_floor; /* drop a row with fewer samples than this times the root of its parent's */
} RowOptions;

typedef struct {
    Activity activity;
    double seconds;
} ActivityTime;

/* Rows left out by a limit. */
typedef struct {
    uint32_t count;
    Tally tally;
} Omitted;

/* In the callers view, a row's times are those of its top row's function, by way of this caller. */
typedef struct {
    uint32_t location;
    int32_t parent; /* a row, or -1 */
    uint32_t depth;
    Tally total, self;
    double incomplete_s; /* the part of `total` in incomplete stacks */
    GArray *activities;  /* the ActivityTimes of `self`, largest first */
    Omitted omitted;     /* beneath it */
} Row;

typedef struct {
    GArray *rows;    /* each followed by those beneath it */
    Omitted omitted; /* at the top; in self time, except in the tree */
} Rows;

Rows rows_build(const Selection *selection, const RowOptions *options);
void rows_clear(Rows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)
