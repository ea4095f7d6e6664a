#include "inprocess/bursts/syscalls.h"

#include "inprocess/bursts/rewriting.h"
#include "inprocess/bursts/space.h"

#include <sys/mman.h>
#include <sys/prctl.h>

/* These make a task that would start in the copy, install a handler that we have not wrapped, or
   change what a copy relies on. */
static const uint16_t made_in_the_original[] = {
    SYS_clone,        SYS_clone3,       SYS_fork,       SYS_vfork, SYS_execve,
    SYS_execveat,     SYS_exit,         SYS_exit_group, SYS_rseq,  SYS_seccomp,
    SYS_rt_sigreturn, SYS_rt_sigaction, SYS_arch_prctl, SYS_prctl, SYS_pkey_mprotect};

/* These may change code. */
static const uint16_t memory_calls[] = {SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect};

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

void syscalls_mark_checked(uint8_t *table) {
    for (size_t i = 0; i < COUNT_OF(made_in_the_original); i++)
        table[(uint8_t)made_in_the_original[i]] = true;
    for (size_t i = 0; i < COUNT_OF(memory_calls); i++) table[(uint8_t)memory_calls[i]] = true;
}

bool syscall_may_stay(const Frame *frame) {
    const uint32_t number = (uint32_t)frame->registers[CPU_SYSCALL_NUMBER];
    const uint64_t start = cpu_syscall_argument(frame, 0);
    const uint64_t size = cpu_syscall_argument(frame, 1);
    if (number == SYS_prctl && (start == PR_SET_NAME || start == PR_GET_NAME)) return true;
    if (cpu_syscall_reads_thread_pointer(frame)) return true;
    for (size_t i = 0; i < COUNT_OF(made_in_the_original); i++)
        if (number == made_in_the_original[i]) return false;
    if (number == SYS_mprotect)
        return !rewriting_note_protection(start, size, cpu_syscall_argument(frame, 2));
    const bool unmaps = number == SYS_munmap || number == SYS_mremap ||
                        (number == SYS_mmap && cpu_syscall_argument(frame, 3) & MAP_FIXED);
    return !unmaps || !space_note_change(start, size, false);
}
