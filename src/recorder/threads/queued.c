#include "recorder/threads/queued.h"

static const char unplaced_marker[] = "[queued, not placed]";

void queued_begin(Process *process, Thread *thread, StretchKind stretch) {
    thread->last_stretch = stretch;
    thread->is_first_sight = stretch == STRETCH_BLOCKED && !thread->last_running.sites->len &&
                             !thread->last_blocked.sites->len;
    if (stretch == STRETCH_RAN) return;
    thread->queued_until_ns = thread->accounts.time;
    last_stack_copy(&thread->around_queue, &thread->last_running);
    /* It was also in a wait, for which the last one that a poll saw must stand. */
    if (stretch == STRETCH_BLOCKED)
        stack_writer_keep_common(process->stacks, &thread->around_queue, &thread->last_blocked);
    /* Its samples fall where it did not give way. */
    if (stretch == STRETCH_GAVE_WAY) last_stack_forget(&thread->around_queue);
}

/* The scheduler's figure for a stretch may come after the next has begun. It is then still written
   with the callers and the time of the one that blocked. */
void queued_finish(Process *process, Thread *thread, const LastStack *ending) {
    if (ending && thread->is_first_sight) last_stack_copy(&thread->around_queue, ending);
    if (ending && thread->last_stretch != STRETCH_RAN)
        stack_writer_keep_common(process->stacks, &thread->around_queue, ending);
    const Field unplaced = microseconds(accounts_take_unplaced(&thread->accounts));
    if (!unplaced.number) return;
    const uint64_t stack =
        stack_writer_marker(process->stacks, &thread->around_queue, unplaced_marker);
    STREAM_PUT(process->stream, RECORD_QUEUED, NUMBER(thread->id),
               run_time(process, thread->queued_until_ns), NUMBER(stack), unplaced);
}

void queued_at_end(Process *process, Thread *thread) {
    queued_begin(process, thread,
                 thread->last_stretch == STRETCH_RAN ? STRETCH_HELD : thread->last_stretch);
    queued_finish(process, thread, NULL);
}
