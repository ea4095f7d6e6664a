/* The hooks' side of the runtime. A hook may run wherever the program calls a library, so all of
   this takes no lock, calls nothing in libc, and is compiled to use no vector register. */
#pragma once

#include "inprocess/sampler/runtime.h"

enum { DEEPEST_CALL = 6, READABLE_PAGES = 32, MEMOS = 16, MEMO_ARGUMENTS = 7 };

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
    uint32_t families;             /* a bit for each */
    bool is_program, is_real_blas; /* see PlannedModule */
    bool may_hold_namesakes;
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

typedef struct {
    uint64_t value;
    uint8_t index, unused_bits;
} MemoArgument;

/* See memo.h. */
typedef struct {
    const Hook *hook; /* NULL while it is empty */
    uint64_t return_address;
    uint32_t number;
    uint8_t count;
    bool by_reference;
    MemoArgument arguments[MEMO_ARGUMENTS];
} Memo;

typedef struct CallerMemos CallerMemos;

/* A thread's state. It outlives the thread, so that workers can look at any time. */
typedef struct {
    _Alignas(64) _Atomic uint32_t tid; /* 0 while it is free */
    _Atomic uint32_t depth;
    uint32_t serial;
    const RegionThread *_Atomic regions;
    const HookFrame *volatile busy_with; /* while a hook is changing any of this */
    bool is_probing;                     /* the calls that it makes are ours */
    uint64_t random;
    uint32_t *index; /* a hash table of its counters' numbers */
    uint32_t counter_count;
    uint64_t message_due_ticks;
    uint64_t stack_bytes; /* known to be readable, below the top of the thread's own stack */
    bool stack_ends_there;
    uint64_t readable[READABLE_PAGES];
    Call calls[DEEPEST_CALL];
    Memo memos[MEMOS];
    CallerMemos *callers; /* see languages.c */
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
    const uint64_t page = address / CPU_PAGE;
    if (desk->readable[page % READABLE_PAGES] != page + 1) {
        if (!is_readable(page * CPU_PAGE)) return false;
        desk->readable[page % READABLE_PAGES] = page + 1;
    }
    /* A wide read of a narrow argument may run into a page that was freed since it was seen. */
    return address % CPU_PAGE + size <= CPU_PAGE || is_readable((page + 1) * CPU_PAGE);
}

/* The low half of a 64-bit integer is right for any matrix that fits in memory. Only a vector's
   length can need the rest. */
static inline bool may_be_wide(const Hook *hook) {
    return hook->plan.is_wide || (hook->routine->family == FAMILY_LEVEL1 &&
                                  hook->library->has_wide_integers != ANSWER_NO);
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

static inline Counter *counter_at(uint32_t number) {
    return &runtime.channel->operations.counters[number - 1];
}

/* Two clock reads would double the cost of a tiny call. So once a shape has proved tiny, a random
   one of its calls in TINY_STRIDE is timed, and stands for the others. Returns the call's weight.
 */
static inline uint32_t counter_draw_weight(Desk *desk, Counter *counter) {
    enum { TINY_TICKS = 1024, TINY_AFTER_CALLS = 4096, TINY_STRIDE = 16 };
    if (counter->totals.calls < TINY_AFTER_CALLS ||
        counter->totals.ticks >= counter->totals.calls * TINY_TICKS)
        return 1;
    counter->is_estimated = true;
    desk->random = desk->random * UINT64_C(6364136223846793005) + 1;
    return desk->random < UINT64_MAX / TINY_STRIDE ? TINY_STRIDE : 0;
}

static inline void counter_add(Counter *counter, uint64_t ticks, Work work) {
    const CallTotals before = counter->totals;
    counter->totals = (CallTotals){before.calls + 1, before.ticks + ticks,
                                   before.flops + work.flops, before.bytes + work.bytes};
}

/* Sets the call's counter, work and weight. False if it cannot be counted. */
bool counters_find(Desk *desk, const Shape *shape, uint32_t parent, Call *call);
void counters_add(Desk *desk, const Call *call, uint64_t end_ticks);
void counters_forget(Desk *desk);

/* languages.c */

uint64_t languages_find_caller(Desk *desk, const HookFrame *frame);

/* What an outermost call is counted under: its return address, or a Site that is no address. */
static inline uint64_t caller_of(Desk *desk, const HookFrame *frame) {
    const ScriptSetup *setup = &runtime.channel->scripts.setup;
    return setup->reader || setup->wants_paths ? languages_find_caller(desk, frame)
                                               : frame->return_address;
}

/* workers.c */

/* Sends the stack of one of the thread's own calls. */
void workers_answer(Desk *desk, Call *call);
