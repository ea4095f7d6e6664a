/* Ctrl-C and similar signals end the search, not the process. They are blocked, and stay pending.
 */
#pragma once

#include <signal.h>

/* Call it before any thread starts. */
void interrupts_hold(void);

sigset_t interrupts_held(void);

/* The number of a signal that has come, or 0. */
int interrupt_pending(void);
