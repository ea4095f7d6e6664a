/* What every view, export and page is made from: a selection, and the options for showing it. */
#pragma once

#include "model/select/rows.h"
#include "model/tables/operations.h"
#include "model/tables/overview.h"
#include "model/tables/roofline.h"

typedef struct {
    Selection *selection;
    RowOptions rows;
    bool has_min_share; /* the user gave one */
    Grouping grouping;
    bool by_thread;
    MachineFacts *machine; /* NULL if it has not been measured */
    Precision region_precision;
} Report;
