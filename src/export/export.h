/* The exports. Each writes a report's selection to a file. */
#pragma once

#include "views/report.h"

typedef bool Export(const Report *report, FILE *file, GError **error);

Export folded_export;

/* regions.c. The first takes one rank. */
Export neso_export, vsipl_accum_export, vsipl_trace_export;

/* Fails, with advice, unless the selection has regions; or, if `needs_trace`, their intervals. */
bool export_check_regions(const Selection *selection, bool needs_trace, GError **error);
