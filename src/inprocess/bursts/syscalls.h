/* The system calls that a copy may not simply make. Async-signal-safe, with signals blocked. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* Fills CopyThread.is_checked_syscall. */
void syscalls_mark_checked(uint8_t *table);

/* Whether the call that `frame` is about to make can be made from a copy. */
bool syscall_may_stay(const Frame *frame);
