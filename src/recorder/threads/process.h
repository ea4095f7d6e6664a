/* The recorder's side of one profiled process, from its start or exec to its exit or next exec. */
#pragma once

#include "format/folder.h"
#include "format/transcript.h"
#include "recorder/streams/stack_writer.h"
#include "recorder/threads/accounts.h"
#include "recorder/threads/task.h"

/* What all the processes of a run share. */
typedef struct {
    Folder *folder;
    ModuleStore *modules;
    Describer *describer;
    uint64_t period_ns;
    uint64_t start_ns;    /* CLOCK_MONOTONIC; recorded times count from here */
    uint64_t start_ticks; /* the same moment by cpu_ticks */
    uint64_t start_realtime_us;
    bool use_perf, use_hooks;
    bool lacks_signal_room;     /* see perf_clock_has_signal_room */
    uint64_t trace_limit_bytes; /* for each process, before compression */
    int perf_error;             /* the errno of the first refusal */
    int write_error;            /* the errno of the first failure */
    GQueue ended_streams;       /* StreamWriters that wait for room on the disk */
    unsigned process_count;
    bool is_stopped;         /* the command is, by a signal */
    uint64_t last_change_ns; /* when a thread was last seen to start, to block or to wake */
} Session;

/* Consecutive sightings of a thread in the same wait, to be written as one record. */
typedef struct {
    uint64_t stack, wait, flags;
    uint64_t time_ns, draws, nominal_ns, clock_ns;
    uint64_t certain_ns;                         /* between sightings, with no run in between */
    uint64_t operation, master, serial, workers; /* of a running thread; see Involvement */
    uint64_t region, master_region;
} Stay;

typedef struct {
    uint64_t id;
    char name[16];
    bool has_runtime; /* it has a tick timer; a thread found in /proc may not */
    bool adoption_asked;
    bool ended;
    bool is_worker;
    Task task;
    Accounts accounts;
    LastStack last_running, last_blocked, last_served;

    int perf_fd;
    bool perf_refused, is_period_mirrored;
    uint64_t ticked_ns;      /* user time sampled by the tick */
    unsigned perf_samples;   /* since the period was drawn */
    uint64_t sampled_cpu_ns; /* at its last sample */

    SchedulerClocks polled; /* at the last poll */
    uint64_t polled_ns, start_queued_ns;
    bool was_blocked;
    Stay stay;
} Thread;

/* How far the runtime's counters have been copied. */
typedef struct {
    GArray *known;    /* by counter */
    uint32_t seen;    /* every counter up to this one is defined */
    uint64_t defined; /* the last id */
    uint64_t looked_ns, next_flush_ns;
    int64_t last_start_us;
} CounterLog;

/* How far its regions have been copied. */
typedef struct {
    Transcript transcript;
    uint16_t copied[TRACE_BLOCKS];
    uint64_t trace_bytes, next_flush_ns;
} RegionLog;

typedef struct {
    Session *session;
    pid_t pid;
    Channel *channel;
    int maps_fd, memory_fd;
    int tasks_fd; /* -1 if the process's thread ids are not ours to use */
    bool exited;

    uint32_t cursor; /* in the ring */
    AddressSpace *space;
    Runtimes *runtimes;
    GHashTable *search_hints;
    GArray *sites; /* scratch */

    StreamWriter *stream;
    StackWriter *stacks;
    GHashTable *waits; /* system call -> id */
    int64_t last_sample_us;
    uint64_t damaged_messages;
    CounterLog counters;
    RegionLog regions;

    GHashTable *threads;   /* tid -> Thread */
    GHashTable *strangers; /* tids that the last scan of /proc found and we did not know */
    uint64_t thread_count;
} Process;

/* process.c */

/* Takes over the descriptors that the runtime sent. NULL if they are not a channel of this build.
 */
Process *process_open(Session *session, pid_t pid, const int fds[SENT_COUNT]);
/* False after exit or exec. */
bool process_is_alive(const Process *process);
void process_drain(Process *process);
/* Looks for blocked threads. `interval_ns` is the mean length of the gap since the last poll. */
void process_poll(Process *process, uint64_t interval_ns);
/* The command has stopped or continued, and we may have been stopped with it. */
void process_note_stop(Process *process, uint64_t interval_ns);
/* Makes what has been seen so far survive the recorder. */
void process_flush(Process *process);
/* Reads what remains, ends the stream and frees the process. */
void process_close(Process *process);

/* Closes the ended streams that have caught up, and others until `most_left` remain. */
void session_close_streams(Session *session, unsigned most_left);

static inline Field run_time(const Process *process, uint64_t time_ns) {
    return microseconds(MAX(time_ns, process->session->start_ns) - process->session->start_ns);
}

/* A flush that writes many totals puts off the next, which bounds the recording's growth. */
static inline uint64_t flush_delay_ns(uint64_t totals_written) {
    return MIN(totals_written * 2000000, 30 * UINT64_C(1000000000));
}

/* A PutRecord for the process's stream. */
void process_put(void *process, RecordType type, const Field *fields, size_t count);

/* threads.c */

/* Finds a thread, or starts following it from `clocks`. */
Thread *thread_for(Process *process, pid_t tid, const ThreadClocks *clocks);
/* Finds a thread, even one that has just ended, or starts following it from now. */
Thread *thread_known_as(Process *process, pid_t tid);
void thread_on_message(Process *process, const ThreadMessage *message);
void thread_update_name(Process *process, Thread *thread);
void thread_end(Process *process, Thread *thread);
void thread_free(void *pointer);
/* Picks up threads that were not made through our pthread_create. */
void threads_scan(Process *process);
/* Attaches, varies or detaches the thread's perf clock, as its samples so far call for. */
void thread_tend_perf(Process *process, Thread *thread);
void thread_write_sample(Process *process, const Thread *thread, const Stay *stay,
                         ThreadState state, uint64_t delay_ns);

/* running.c */

/* `size` is that of the whole message. */
void running_on_sample(Process *process, const SampleMessage *shared, uint32_t size);

void running_on_served(Process *process, const SampleMessage *shared, uint32_t size);

/* hook_plans.c */

void hook_plans_answer(Process *process, const HookRequest *request);
void hook_plans_note_gaps(Process *process);

/* operations.c */

CounterLog counter_log_new(void);
/* Names the new counters' callers, while their code is still mapped. */
void operations_define_new(Process *process, uint32_t counter_count);
/* The id of a counter's operation, or 0. */
uint64_t operations_id(Process *process, uint32_t counter);
void operations_on_call(Process *process, const CallMessage *call);
void operations_flush(Process *process, bool is_last);

/* regions.c */

void regions_open(Process *process);
/* Defines a node of the ledger, and returns its id; or 0. */
uint64_t regions_id(Process *process, uint32_t node);
uint64_t regions_of_blocked(Process *process, const Thread *thread);
void regions_drain(Process *process);
void regions_flush(Process *process, bool is_last);

/* languages.c */

/* Begins a stack with the interpreter's frames in a sound message. NULL if it has none. */
Interpreted *languages_take_frames(Process *process, const SampleMessage *sample,
                                   const Site *sites);
/* Returns the id of the stack that a SITE_PATH stands for, or 0. */
uint64_t languages_write_path(Process *process, Site path);
void languages_end_warm_up(Process *process, const WarmMessage *message);
void languages_note_gaps(Process *process);

/* blocked.c */

/* False once the thread has gone. */
bool blocked_poll(Process *process, Thread *thread, uint64_t interval_ns);
/* Records the time that the thread has been waiting for the recorder, under a marker. */
void blocked_charge_to_us(Process *process, Thread *thread, uint64_t since_ns);
/* Records the time since the last poll as a stop, if that poll is overdue. */
void blocked_note_stop(Process *process, Thread *thread, uint64_t interval_ns);
/* The same however short it is, and along with any other wait that no sample has seen. */
void blocked_settle_with_us(Process *process, Thread *thread, uint64_t since_ns);
void blocked_flush(Process *process, Thread *thread);
