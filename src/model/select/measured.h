/* Sums of the flops and bytes that samples were measured to do, and the rates that they give. */
#pragma once

#include "model/core/profile.h"

/* Every field adds up, over samples, threads and loops. */
typedef struct {
    double flops, bytes;
    double own_variance, shared_error; /* of `flops`; see ThreadLoop */
    double cpu_s;
    double unmeasured_s; /* the part of cpu_s whose flops are unknown; the kernel's are none */
    double samples;      /* of running threads */
} Measured;

static inline void measured_add(Measured *sum, const Measured *more) {
    sum->flops += more->flops;
    sum->bytes += more->bytes;
    sum->own_variance += more->own_variance;
    sum->shared_error += more->shared_error;
    sum->cpu_s += more->cpu_s;
    sum->unmeasured_s += more->unmeasured_s;
    sum->samples += more->samples;
}

/* The part of its CPU time whose flops are known, from 0 to 1. Time without any is all known. */
double measured_share(const Measured *measured);

/* The standard error of counting. */
double measured_flops_error(const Measured *measured);

/* The standard error of its time, as a part of that time, where all that ran is `whole`. */
double measured_time_error(const Measured *part, const Measured *whole);

/* Flops and bytes for each second, with the 95% interval of the first. */
typedef struct {
    bool is_known;       /* else the rest is 0: too few samples, or too little was measured */
    bool is_lower_bound; /* some of its time was not measured */
    bool is_rough;       /* its interval is wide */
    double flop_per_s, low, high;
    double byte_per_s;
} MeasuredRate;

enum { LEAST_RATE_SAMPLES = 10 };

/* The work of `part` over `seconds`, which are whatever time its row shows. */
MeasuredRate measured_rate(const Measured *part, const Measured *whole, double seconds);

/* Reads the work of one thread's samples after another's. */
typedef struct {
    const Profile *profile;
    unsigned first, end; /* the thread's ThreadLoops */
    GHashTable *of_loop; /* loop -> its ThreadLoop */
} WorkReader;

WorkReader work_reader_new(const Profile *profile);
void work_reader_clear(WorkReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WorkReader, work_reader_clear)

void work_reader_start(WorkReader *reader, uint32_t thread);

/* The work of a `part`, from 0 to 1, of one of the thread's samples. */
Measured work_of_sample(const WorkReader *reader, const Sample *sample, double part);

/* The same for a loop in which none of the thread's samples fell. */
Measured work_of_thread_loop(const ThreadLoop *loop, double part);

/* All that the thread did in a loop; 0 if that was not measured. */
double work_reader_flops(const WorkReader *reader, uint32_t loop);
