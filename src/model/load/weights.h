/* Turns one thread's samples into seconds.

   A sample's own clock reading is exact but ill-placed: it covers whatever happened since the last
   sample. Its nominal weight is well-placed but only approximate. So the clock time of a window of
   samples is shared among them by nominal weight, and the totals stay exact. A delay that
   the sample owns stays with it. */
#pragma once

#include "model/core/profile.h"

typedef struct {
    Sample sample; /* weigh_samples sets its seconds */
    double nominal_s, clock_s, delay_s;
    double certain_s; /* known to have been spent here; not part of nominal_s */
    bool serves_call;
    uint32_t serial;    /* of that call, among its thread's */
    double own_delay_s; /* not part of delay_s */
} RawSample;

/* Time in each state, and time that the thread was ready but kept off the CPU in it. */
typedef struct {
    double clock_s[STATE_COUNT];
    double delay_s[STATE_COUNT];
} StateTimes;

/* `leftover` is the thread's time after its last samples. Returns the time that no sample can
   stand for. */
StateTimes weigh_samples(GArray *raw_samples, StateTimes leftover, double period_s);

typedef struct {
    GArray *raw_samples;
    StateTimes leftover;
} ThreadSamples;

/* A thread shorter than a period mostly has no sample, yet each moment of it had the same chance of
   one. So where a process has many, the samples of some stand for the time of all. Call it on the
   ThreadSamples before weighing them. */
void pool_brief_threads(const GPtrArray *threads, double period_s);
