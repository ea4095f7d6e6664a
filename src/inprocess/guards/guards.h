/* Steps that come before a system call of the program's with which sampling would interfere.
   Async-signal-safe, and harmless in a process that is not being recorded. */
#pragma once

#include <stdint.h>

/* A perf signal that is pending would kill a new program that has no runtime. */
void guard_exec(void);
/* A timer that fires in the kernel would end a wait for completions early. */
void guard_io_uring(void);
/* Stands back from the process for good, if the filter would punish a system call of ours. */
void guard_seccomp(uint32_t mode, uint64_t filter);
