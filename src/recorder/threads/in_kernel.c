#include "recorder/threads/in_kernel.h"

void in_kernel_write(Process *process, Thread *thread, bool has_ended) {
    Session *session = process->session;
    if (!session->leaves_kernel_alone && !process->channel->uses_io_uring) return;
    const Charge charge = accounts_charge_kernel(&thread->accounts, session->period_ns, has_ended);
    if (!charge.clock) return;
    session->unplaced_kernel_ns += charge.clock;
    const uint64_t stack =
        stack_writer_marker(process->stacks, NULL, "[in the kernel, not placed]");
    STREAM_PUT(process->stream, RECORD_IN_KERNEL, NUMBER(thread->id),
               run_time(process, thread->accounts.reported.time_ns), NUMBER(stack),
               microseconds(charge.clock), microseconds(charge.delay));
}
