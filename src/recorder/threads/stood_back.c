#include "recorder/threads/stood_back.h"

#include "recorder/threads/threads.h"

void stood_back_end_perf(Process *process, const EndPerfMessage *message) {
    GHashTableIter walk;
    gpointer tid = NULL;
    gpointer thread = NULL;
    for (g_hash_table_iter_init(&walk, process->threads);
         g_hash_table_iter_next(&walk, &tid, &thread);)
        if (!message->tid || tid == KEY(message->tid)) thread_refuse_perf(thread);
}

static void warn(Process *process, const char *predicate) {
    g_autofree char *name = g_path_get_basename(process->space->program_path);
    g_autofree char *sentence = g_strdup_printf("%s %s.", name, predicate);
    STREAM_PUT(process->stream, RECORD_NOTE, NUMBER(NOTE_WARNING), TEXT(sentence));
}

void stood_back_note(Process *process) {
    if (process->channel->uses_io_uring)
        warn(process, "uses io_uring, whose waits a sample would cut short, so from then on its "
                      "time in the kernel is shown without its callers");
    if (process->channel->has_foreign_threads)
        warn(process, "has threads that the C library does not run, as a Go program without cgo "
                      "has, so their running time is shown as not sampled");
    if (process->channel->is_confined)
        warn(process, "confined itself with seccomp, which forbids the sampler's system calls. "
                      "From then on its running time is "
                      "shown as not sampled, and its library calls and children are not recorded");
}
