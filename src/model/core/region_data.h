/* The parts of the profile model that hold regions. */
#pragma once

#include "abi/regions.h"
#include "base/base.h"

/* A name under a path of names, whatever its thread or process. Region 0 is none. */
typedef struct {
    uint32_t parent;
    const char *group, *name;
    int32_t level;
    RegionKind kind;
    uint32_t depth;    /* 1 at the top */
    const char *title; /* "group:name" */
} ProfileRegion;

/* Counts are exact up to 2^64, unless a time window cuts through calls. An instant's flops are its
   values. */
typedef struct {
    long double calls, flops, bytes;
    double seconds;
    double shortest_s, longest_s; /* NAN if unknown */
    uint64_t unfinished, overlapped;
} RegionTotals;

/* Calls that each moved about as many bytes. */
typedef struct {
    double calls, flops, bytes;
} CallSize;

/* The calls of one thread that fell between two times. The extremes may be of earlier calls. */
typedef struct {
    uint32_t region, thread;
    double start_s, end_s;
    RegionTotals totals;
    uint32_t first_size, size_count; /* in ProcessRegions.sizes; they divide its finished calls */
} RegionPeriod;

typedef struct {
    uint32_t region, thread;
    double start_s, end_s;
    uint64_t flops, bytes;
    bool is_unfinished, is_overlapped;
    bool is_cut;     /* by a time window */
    double cut_away; /* the part of its time and work that the window left out */
} Interval;

typedef struct {
    const char *group, *name;
    int64_t integer;
    double real;
} ProfileCounter;

typedef struct {
    uint32_t region, thread;
} RegionNodeFacts;

typedef enum { TRACE_NONE, TRACE_PARTIAL, TRACE_WHOLE } TraceCoverage;

/* Its times are those of its stream, without the process's shift. */
typedef struct {
    GArray *periods;
    GArray *sizes;        /* CallSizes */
    GArray *intervals;    /* those that are not in the stream's Trace records */
    GHashTable *counters; /* of ProfileCounters */
    TraceCoverage trace;
    double pair_s;         /* what a pair of markers costs; 0 if unknown */
    double floor_s;        /* what an empty region measures, or a file's resolution */
    bool has_sizes;        /* else a period has one CallSize at most, whatever its calls */
    bool has_first_counts; /* flops are those of a first call, times the calls */

    /* For reading the trace. */
    const char *path;
    uint64_t trace_records;
    GArray *nodes; /* RegionNodeFacts, by number */
    GArray *clock; /* ClockPairs */
    uint64_t origin_ns, reset_ticks;
} ProcessRegions;

ProcessRegions *process_regions_new(void);
void process_regions_free(ProcessRegions *regions);

void region_totals_add(RegionTotals *sum, const RegionTotals *more);
RegionTotals interval_totals(const Interval *interval);

/* The stream's time of a moment, without the process's shift. */
double trace_time_s(const ProcessRegions *regions, uint64_t ticks);
double trace_tick_s(const ProcessRegions *regions);
