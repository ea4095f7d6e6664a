/* Starts and stops sampling with each thread. */
#pragma once

#include "inprocess/sampler/runtime.h"

void threads_init(void);
/* Arranges for sampler_stop_thread at the calling thread's exit. Async-signal-safe. */
void threads_watch_exit(void);
void threads_enter_main(void);
