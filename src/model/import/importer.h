/* The state of reading one file, shared by the formats. */
#pragma once

#include "model/import/import.h"

typedef struct {
    const char *group, *name;
    int32_t level;
    RegionKind kind;
    uint32_t thread; /* any number that tells threads apart */
    uint32_t order;  /* of ending, which settles ties */
    Interval interval;
} ImportedSpan;

typedef struct {
    Profile *profile;
    const char *path;
    const char *text, *end;
    ProfileProcess *process;
    GArray *spans;
    GError **error;
} Importer;

/* Names the file, and the line that `at` is in. Returns false. */
bool import_fail(const Importer *importer, const char *at, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds a thread to the process, and returns its index. */
uint32_t import_thread(const Importer *importer);

bool neso_read(Importer *importer);
bool vsipl_read(Importer *importer);

/* Makes the spans the process's trace and totals. One that lies within another is inside it. */
void nest_spans(Importer *importer);
