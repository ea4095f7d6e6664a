/* Some programs point a thread at storage of their own, as Go's runtime does without cgo. Our
   thread-local variables are then not there, so a signal handler checks before it touches any. */
#pragma once

#include <stdbool.h>

void thread_pointer_init(void);
/* Async-signal-safe. */
bool has_own_thread_pointer(void);
