/* How many threads did a piece of work, as the roofline needs to know. */
#pragma once

#include "model/select/selection.h"

/* The threads that made the calls of one row, each from its first call to its last. */
typedef struct {
    GHashTable *spans; /* thread -> Span */
} Callers;

void callers_add(Callers *callers, uint32_t thread, double start_s, double end_s);
/* How many of them were at it together on one host. At least 1. */
unsigned callers_at_once(const Callers *callers, const Profile *profile);
void callers_clear(Callers *callers);

/* For each region, its caller and the workers that were seen serving it. The caller frees it. */
uint32_t *threads_by_region(const Selection *selection);

/* The most threads that one call could have used unseen: those of the largest pool, or every CPU
   where nothing was sampled. */
unsigned most_possible_threads(const Selection *selection);
