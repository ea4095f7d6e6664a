#include "recorder/loops/loops.h"

#include "abi/scripts.h"
#include "code/isa/slowdown.h"
#include "recorder/loops/burst_counts.h"
#include "recorder/loops/snapshots.h"

#include <math.h>
#include <time.h>

_Static_assert((int)COPIES_REWRITTEN == REFUSAL_REWRITTEN &&
                   (int)COPIES_NO_ROOM == REFUSAL_NO_ROOM &&
                   (int)COPIES_NOT_EXECUTABLE == REFUSAL_NO_EXECUTABLE_MEMORY &&
                   (int)COPIES_SHADOW_STACK == REFUSAL_SHADOW_STACK &&
                   (int)COPIES_REGISTER_IN_USE == REFUSAL_REGISTER_IN_USE &&
                   (int)BURST_BEGAN_AT_SAMPLE == BURST_FROM_SAMPLE &&
                   (int)BURST_ENDED_AT_SAMPLE == BURST_TO_SAMPLE &&
                   (int)BURST_HAS_NO_TIME == BURST_UNTIMED,
               "the runtime's numbers are recorded as they are");

enum {
    /* A burst is written once this many samples have followed it. */
    POSITIONS_AFTER_BURST = 30,
    NEAR_POSITIONS = 10,
    MAX_POSITIONS = 64,
    /* Code without arithmetic or samples is left out of a burst below one in this many
       instructions. */
    SHARE_WORTH_WRITING = 1000,
    WAKING_NS = 40000, /* what a request costs a thread beyond the recorder's work */
};

typedef struct {
    GArray *positions; /* the latest */
    GArray *bursts;    /* that wait for more of those */
    Snapshot *native;  /* the latest from outside a burst, at which one may have begun */
} ThreadBursts;

struct Loops {
    LoopSettings settings;
    LoopTable table;
    Copier copier;
    GHashTable *threads; /* tid -> ThreadBursts */
    uint64_t written_refusal;
};

static void burst_clear(void *burst) {
    g_array_unref(((Burst *)burst)->loops);
}

static void thread_bursts_free(void *pointer) {
    ThreadBursts *thread = pointer;
    g_array_unref(thread->positions);
    g_array_unref(thread->bursts);
    g_free(thread->native);
    g_free(thread);
}

static Refusal process_refusal(const Loops *loops) {
    if (loops->settings.memory_fd < 0) return REFUSAL_NO_ACCESS;
    const uint32_t refusal = loops->settings.header->refusal;
    return refusal && refusal < REFUSAL_KINDS ? refusal : loops->copier.stray_refusal;
}

static void write_state(Loops *loops) {
    loops->written_refusal = process_refusal(loops);
    STREAM_PUT(loops->settings.stream, RECORD_COUNTING, NUMBER(loops->settings.mode),
               NUMBER(loops->written_refusal));
}

Loops *loops_new(const LoopSettings *settings) {
    if (settings->mode == COUNTING_OFF) return NULL;
    Loops *loops = g_new(Loops, 1);
    *loops = (Loops){.settings = *settings,
                     .table = loop_table_new(settings->stream, settings->stacks),
                     .threads = number_table_new(thread_bursts_free)};
    loops->copier = copier_new(settings->header, settings->mode == COUNTING_EXACT,
                               settings->addresses, &loops->table, settings->memory_fd);
    if (settings->memory_fd < 0) settings->header->refusal = COPIES_NO_ROOM;
    write_state(loops);
    return loops;
}

static ThreadBursts *thread_for(Loops *loops, uint32_t tid) {
    ThreadBursts *thread = g_hash_table_lookup(loops->threads, KEY(tid));
    if (thread) return thread;
    thread = copy_of(&(ThreadBursts){ARRAY_OF(Position), ARRAY_OF(Burst), NULL}, sizeof *thread);
    g_array_set_clear_func(thread->bursts, burst_clear);
    g_hash_table_insert(loops->threads, KEY(tid), thread);
    return thread;
}

/* The number of positions up to the one at that time, or 0 if there is none. */
static unsigned positions_through(const ThreadBursts *thread, uint64_t time_ns) {
    const unsigned count = count_up_to(thread->positions, time_ns);
    return count && AT(thread->positions, Position, count - 1)->time_ns == time_ns ? count : 0;
}

static NativeTime native_time(const ThreadBursts *thread, const Burst *burst) {
    const unsigned first = positions_through(thread, burst->head.start_ns);
    const unsigned last = positions_through(thread, burst->head.end_ns);
    if (!first || last <= first || burst->head.flags != (BURST_FROM_SAMPLE | BURST_TO_SAMPLE))
        return (NativeTime){0};
    const Position *all = AT(thread->positions, Position, 0);
    const unsigned count = thread->positions->len;
    const unsigned skipped = first - 1 - MIN(first - 1, NEAR_POSITIONS);
    const NativeTime by_near =
        native_time_of(all + skipped, MIN(count, last + NEAR_POSITIONS) - skipped,
                       first - 1 - skipped, last - 1 - skipped, burst_iterations, burst);
    /* A loop that takes turns with others may have too few intervals so near. */
    return by_near.error_ns > 0
               ? by_near
               : native_time_of(all, count, first - 1, last - 1, burst_iterations, burst);
}

static Field recorded_time(const Loops *loops, uint64_t time_ns) {
    return microseconds(MAX(time_ns, loops->settings.start_ns) - loops->settings.start_ns);
}

static void write_burst(Loops *loops, const Burst *burst, NativeTime native) {
    const BurstHead *head = &burst->head;
    const Field fixed[] = {NUMBER(burst->thread),
                           NUMBER(head->flags),
                           recorded_time(loops, head->start_ns),
                           recorded_time(loops, head->end_ns),
                           NUMBER(head->ran_ns),
                           NUMBER(llround(native.ns)),
                           NUMBER(llround(native.error_ns)),
                           NUMBER(burst->instructions),
                           NUMBER(burst->added),
                           NUMBER(0)};
    g_autoptr(GArray) fields = g_array_append_vals(ARRAY_OF(Field), fixed, G_N_ELEMENTS(fixed));
    for (unsigned i = 0; i < burst->loops->len; i++) {
        const LoopInBurst *part = AT(burst->loops, LoopInBurst, i);
        const CodeWork *work = &part->counts.work;
        const int64_t instructions = work->of[COUNT_INSTRUCTIONS];
        const bool is_wanted = part->loop->id || code_work_flops(work) ||
                               (loops->copier.is_exact && part->loop->function->has_arithmetic) ||
                               instructions > burst->instructions / SHARE_WORTH_WRITING;
        if (!instructions || !is_wanted) continue;
        const Field own[] = {NUMBER(loop_table_id(&loops->table, part->loop)),
                             signed_field(instructions), signed_field(code_work_flops(work)),
                             signed_field(code_work_bytes(work))};
        g_array_append_vals(fields, own, G_N_ELEMENTS(own));
        AT(fields, Field, G_N_ELEMENTS(fixed) - 1)->number++;
    }
    stream_put(loops->settings.stream, RECORD_BURST, AT(fields, Field, 0), fields->len);
}

static void write_bursts(Loops *loops, ThreadBursts *thread, bool waits_for_more) {
    while (thread->bursts->len) {
        const Burst *burst = AT(thread->bursts, Burst, 0);
        const unsigned later =
            thread->positions->len - count_up_to(thread->positions, burst->head.end_ns);
        if (waits_for_more && later < POSITIONS_AFTER_BURST && thread->bursts->len < MAX_POSITIONS)
            return;
        write_burst(loops, burst, native_time(thread, burst));
        g_array_remove_index(thread->bursts, 0);
    }
}

bool loops_on_burst(Loops *loops, const RingMessage *message, uint64_t thread_id) {
    const BurstMessage *shared = message->payload;
    if (!loops || message->size < sizeof *shared) return false;
    const BurstHead head = shared->head;
    if (head.count > (message->size - sizeof *shared) / sizeof(CounterValue)) return false;
    ThreadBursts *thread = thread_for(loops, head.tid);
    Burst burst = burst_from_counters(&loops->copier, head, shared->values);
    burst.thread = thread_id;
    const double slowdown = assumed_slowdown((double)burst.added, (double)burst.instructions);
    loops->settings.header->slowed_ns +=
        (uint64_t)fmin((double)head.ran_ns * (1 - 1 / slowdown), UINT32_MAX);
    g_array_append_val(thread->bursts, burst);
    write_bursts(loops, thread, !loops->copier.is_exact);
    return true;
}

static void discover_at_end_of_burst(ThreadBursts *thread, const Snapshot *end) {
    if (thread->bursts->len == 0) return;
    const Burst *burst = AT(thread->bursts, Burst, thread->bursts->len - 1);
    const unsigned start = positions_through(thread, burst->head.start_ns);
    if (start && burst->head.start_ns == thread->native->head.time_ns &&
        burst->head.end_ns == end->head.time_ns && snapshots_discover(thread->native, end, burst))
        *AT(thread->positions, Position, start - 1) = snapshot_position(thread->native);
}

bool loops_on_snapshot(Loops *loops, const RingMessage *message) {
    const SnapshotMessage *shared = message->payload;
    if (!loops || message->size < sizeof *shared) return false;
    const SnapshotHead head = shared->head;
    if (head.stack_bytes > message->size - sizeof *shared) return false;
    ThreadBursts *thread = thread_for(loops, head.tid);
    const LoopSettings *own = &loops->settings;
    g_autofree Snapshot *snapshot =
        snapshot_read(&(SnapshotReader){&loops->table, own->addresses, own->rules, own->memory_fd},
                      &head, shared->stack);
    if (!head.shows_progress) return true;
    if (thread->native) discover_at_end_of_burst(thread, snapshot);
    const Position position = snapshot_position(snapshot);
    if (thread->positions->len == MAX_POSITIONS) g_array_remove_index(thread->positions, 0);
    g_array_append_val(thread->positions, position);
    if (!head.in_copy) {
        g_free(thread->native);
        thread->native = g_steal_pointer(&snapshot);
    }
    write_bursts(loops, thread, true);
    return true;
}

void loops_on_thread_end(Loops *loops, uint32_t tid) {
    ThreadBursts *thread = loops ? g_hash_table_lookup(loops->threads, KEY(tid)) : NULL;
    if (!thread) return;
    write_bursts(loops, thread, false);
    g_hash_table_remove(loops->threads, KEY(tid));
}

void loops_on_sample(Loops *loops, Site innermost) {
    if (!loops || !(innermost & SITE_INTERRUPTED) || !site_is_address(innermost)) return;
    const CodePoint point = address_space_locate(loops->settings.addresses, innermost);
    loop_table_note_site(&loops->table, &point);
}

static uint64_t own_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void loops_on_request(Loops *loops, const CopyRequest *request) {
    if (!loops) return;
    const uint64_t start_ns = own_cpu_ns();
    copier_answer(&loops->copier, request);
    loops->settings.header->last_cost_ns = (uint32_t)(own_cpu_ns() - start_ns + WAKING_NS);
}

uint64_t loops_original_pc(const Loops *loops, uint64_t pc) {
    return loops ? copier_original_pc(&loops->copier, pc) : pc;
}

unsigned loops_flush(Loops *loops) {
    if (!loops) return 0;
    if (process_refusal(loops) != loops->written_refusal) write_state(loops);
    return loop_table_write_facts(&loops->table, false);
}

void loops_close(Loops *loops) {
    if (!loops) return;
    GHashTableIter walk;
    gpointer thread = NULL;
    for (g_hash_table_iter_init(&walk, loops->threads);
         g_hash_table_iter_next(&walk, NULL, &thread);)
        write_bursts(loops, thread, false);
    loops_flush(loops);
    loop_table_write_facts(&loops->table, true);
    if (loops->settings.header->bursts_lost && loops->copier.is_exact)
        STREAM_PUT(loops->settings.stream, RECORD_NOTE, NUMBER(NOTE_WARNING),
                   TEXT("Some counts of loops were lost because the recorder fell behind, and are "
                        "estimated instead; try a lower --rate."));
    g_hash_table_unref(loops->threads);
    copier_clear(&loops->copier);
    loop_table_clear(&loops->table);
    g_free(loops);
}
