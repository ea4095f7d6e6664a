/* Finds the steps of a latency curve, knowing nothing else about the machine. */
#pragma once

#include "machine/machine.h"

typedef struct {
    uint64_t bytes, bytes_low, bytes_high;
    double ns; /* on the plateau before it */
} Step;

typedef struct {
    unsigned count;
    Step steps[MAX_CACHES];
    double last_ns; /* after the last step; 0 for an empty curve */
} Staircase;

Staircase find_steps(const LatencyPoint *points, unsigned count);

/* The distance at which a pair of loads stops sharing a line; 0 if there is no clear step. */
unsigned find_line_bytes(const LatencyPoint *points, unsigned count);
