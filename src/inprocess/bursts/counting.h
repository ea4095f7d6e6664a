/* One thread's stay in the counting copies: moves it in and out, and sends what it counted.
   Everything here is async-signal-safe, with signals blocked. */
#pragma once

#include "inprocess/bursts/schedule.h"
#include "inprocess/bursts/space.h"

/* A moment in a thread's run. */
typedef struct {
    uint64_t time_ns;
    uint64_t ran_ns; /* as in a BurstMessage */
} Moment;

typedef struct Counting Counting;
struct Counting {
    Counting *next;
    _Atomic bool is_taken;  /* by a thread; they are reused, never unmapped */
    _Atomic bool is_active; /* the thread is in a copy, or has left one unnoticed */
    bool began_at_sample;
    uint32_t entered;
    uint32_t requests;           /* for copies, during this burst */
    LoopHistory *loop;           /* that it began in, or NULL if everything is counted */
    _Atomic uint32_t generation; /* of the space, from before it looked for a way in */
    Moment start;
    uint64_t entered_ran_ns; /* later than `start` by the rest of the sample's handler */
    uint64_t own_ns;         /* CPU time that has gone on making and checking copies */
    siginfo_t stop_info;
    Schedule schedule;
    CopyThread *thread;
};

/* For the calling thread. NULL if there is no memory. */
Counting *counting_new(void);
void counting_release(Counting *counting);
void counting_restart_in_child(void);

/* Those of all threads follow from this one. */
const Counting *counting_first(void);

/* Whether the thread may be in a copy that has been given up. */
static inline bool counting_is_outdated(const Counting *counting) {
    return counting->is_active && counting->generation != space_generation();
}

/* Whether `info` is that of a copy that has stopped, or of counting_signal_self. */
bool counting_is_stop(const siginfo_t *info);
void counting_signal_self(void);

/* Whether the thread can be moved into a copy. If it never can, the process is refused. */
bool counting_prepare(Counting *counting, const ucontext_t *context);

/* Moves the thread, whose own registers `frame` has, to a point. */
void counting_enter(Counting *counting, ucontext_t *context, const Frame *frame, CopyLookUp to);

/* Takes the thread from `point` back to the original code, and sends the counts. */
void counting_leave(Counting *counting, ucontext_t *context, const CopyPoint *point, Moment now,
                    uint32_t flags);

/* The same for a thread that has gone back by itself, since it could not signal. */
void counting_close(Counting *counting, Moment now, uint32_t flags);

/* Sends the counts so far, if the thread can go on at `point` without them. */
void counting_flush(Counting *counting, const Frame *frame, const CopyPoint *point, Moment now);

/* Sends what all other threads have counted, as the process ends. */
void counting_flush_others(void);
