/* The hooks' side of the runtime. A hook may run wherever the program calls a library, so all of
   this takes no lock, calls nothing in libc, and is compiled to use no vector register. */
#pragma once

#include "runtime/runtime.h"

enum { DEEPEST_CALL = 6, READABLE_PAGES = 32 };

typedef enum { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES } Answer;

typedef struct Library Library;

typedef struct {
    const Routine *routine;
    uint64_t moved_code;
    Library *library;
    Answer returns_by_pointer; /* a complex result, through a hidden first argument */
    HookPlan plan;
} Hook;

/* A module with hooks. It is never unmapped, since a handler may be looking at it. */
struct Library {
    Library *next;
    _Atomic uint64_t start, end; /* of its code; empty once it is unloaded */
    uint64_t load_bias;
    uint32_t families; /* a bit for each */
    bool is_program;
    Answer has_wide_integers;
    Stub *stubs;
    uint32_t hook_count;
    Hook hooks[];
};

/* A hooked call in progress. Workers' handlers read the first part, and set `wanted`. */
typedef struct {
    _Atomic uint32_t serial;
    _Atomic uint32_t wanted; /* equals `serial` once a worker needs this call's stack */
    _Atomic uint32_t outermost_counter;
    _Atomic uint8_t family;
    _Atomic bool has_forked;

    uint32_t answered;
    uint32_t number; /* of `counter` */
    uint32_t weight; /* how many calls its time stands for; 0 if it is not timed */
    const HookFrame *frame;
    const Hook *hook;
    uint64_t return_address;
    uint64_t start_ticks;
    Work work;
    Shape shape;           /* of a plan in the making */
    uint64_t plan_address; /* where Fortran gets that plan */
} Call;

/* A thread's state. It outlives the thread, so that workers can look at any time. */
typedef struct {
    _Alignas(64) _Atomic uint32_t tid; /* 0 while it is free */
    _Atomic uint32_t depth;
    uint32_t serial;
    bool is_probing; /* the calls that it makes are ours */
    uint64_t random;
    uint32_t *index; /* a hash table of its counters' numbers */
    uint32_t counter_count;
    uint64_t message_due_ticks;
    uint64_t readable[READABLE_PAGES];
    Call calls[DEEPEST_CALL];
} Desk;

/* hooks.c */

extern _Atomic bool main_has_started;
/* NULL if the module around `address` has no hooks. */
const Library *hooks_library_at(uint64_t address);

/* calls.c */

/* The calling thread's, or NULL before its first hooked call. */
extern __thread Desk *own_desk;
/* Returns how many there are. Some are free. */
uint32_t all_desks(Desk **first);
/* Forgets the calls that a longjmp or an exception has left. `sp` is the thread's. */
void drop_abandoned_calls(Desk *desk, uint64_t sp);

/* arguments.c */

/* A program's own function may have a routine's name and other arguments, so no pointer is trusted.
 */
static inline bool can_read(Desk *desk, uint64_t address, size_t size) {
    const uint64_t last = (address + size - 1) / CPU_PAGE;
    for (uint64_t page = address / CPU_PAGE; page <= last; page++) {
        if (desk->readable[page % READABLE_PAGES] == page + 1) continue;
        if (!is_readable(page * CPU_PAGE)) return false;
        desk->readable[page % READABLE_PAGES] = page + 1;
    }
    return address + size > address;
}

/* Fills the sizes, options and variant of a BLAS or LAPACK call. */
void read_shape(Desk *desk, Hook *hook, const HookFrame *frame, Shape *shape);

/* fft_plans.c */

void read_plan_shape(Desk *desk, const Hook *hook, const HookFrame *frame, Shape *shape);
/* The plan that a call executes or destroys, or 0. */
uint64_t read_plan(Desk *desk, const Hook *hook, uint64_t argument);
void plans_remember(uint64_t plan, const Shape *shape);
void plans_forget(uint64_t plan);
/* Fills the sizes, options and variant. */
void plans_recall(uint64_t plan, Shape *shape);

/* counters.c */

/* Sets the call's counter and work. False if it cannot be counted. */
bool counters_find(Desk *desk, const Shape *shape, uint32_t parent, Call *call);
void counters_add(Desk *desk, const Call *call, uint64_t end_ticks);
void counters_forget(Desk *desk);

/* workers.c */

/* Sends the stack of one of the thread's own calls. */
void workers_answer(Desk *desk, Call *call);
