/* Writes regions in the formats of NESO-Particles and VSIPL++; see docs/other-profilers.md. Both
   `flopwatch export` and libflopwatch use this, so it needs libc only. The functions that return
   false have run out of memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Lists of them go in order of ending, so that of two with the same times the later is outside. */
typedef struct {
    const char *group, *name;
    int32_t level;
    bool is_instant; /* whose value is `flops` */
    uint32_t thread;
    int64_t start_ns, end_ns;
    uint64_t flops, bytes;
} Span;

typedef struct SpanTotals SpanTotals;
struct SpanTotals {
    const SpanTotals *parent;
    const char *group, *name; /* NULL in a row to pass over */
    uint64_t calls, ns;
    long double flops;
};

void neso_write(FILE *file, int64_t rank, const Span *spans, size_t count);
bool vsipl_trace_write(FILE *file, const Span *spans, size_t count);
/* Rows with the same path are added together. */
bool vsipl_accum_write(FILE *file, const SpanTotals *rows, size_t count);

#define VSIPL_GROUP_SEPARATOR "::"
#define VSIPL_PATH_SEPARATOR "\\,"
