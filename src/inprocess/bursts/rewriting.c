#include "inprocess/bursts/rewriting.h"

#include "inprocess/bursts/counting.h"
#include "inprocess/sampler/task_files.h"

#include <sys/mman.h>

enum { PAUSE_NS = 200000, MOST_PAUSES = 2500 };

/* Its state follows the bracket that closes its name. */
static bool is_asleep(uint32_t tid) {
    char text[48] = {0};
    const long tasks = open_task_folder();
    const long file = open_task_file(tasks, tid, "/stat", sizeof "/stat");
    read_text(file, text, sizeof text);
    KERNEL_CALL(SYS_close, file);
    KERNEL_CALL(SYS_close, tasks);
    for (size_t i = sizeof text - 2; i-- > 0;)
        if (text[i] == ')') return text[i + 2] == 'S';
    return false;
}

/* A signal might cut a sleep short, so each running thread is left to notice at its next tick. One
   that is asleep leaves at its next call or return. */
static void wait_for_other_threads(void) {
    const uint64_t own = (uint64_t)KERNEL_CALL(SYS_gettid);
    unsigned pauses = 0;
    for (const Counting *other = counting_first(); other; other = other->next)
        while (other->thread->tid != own && counting_is_outdated(other) &&
               !other->thread->has_stopped && !is_asleep((uint32_t)other->thread->tid) &&
               pauses++ < MOST_PAUSES)
            KERNEL_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

bool rewriting_note_protection(uint64_t start, uint64_t size, uint64_t protection) {
    if (protection & PROT_WRITE && protection & PROT_EXEC) {
        runtime.channel->copies.made_writable++;
        space_wait_for_requests();
    }
    if (!copy_space.header || (protection & (PROT_WRITE | PROT_EXEC)) == PROT_EXEC ||
        !space_note_change(start, size, protection & PROT_WRITE))
        return false;
    if (protection & PROT_WRITE) wait_for_other_threads();
    return true;
}
