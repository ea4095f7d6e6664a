/* What the data shows plainly, each with the figure behind it. */
#pragma once

#include "model/tables/operations.h"

typedef struct {
    const char *kind; /* for scripts */
    char *text;       /* whole sentences */
} Finding;

GArray *findings_of(const Selection *selection, const OpTables *ops);
