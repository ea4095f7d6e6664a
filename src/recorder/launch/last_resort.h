/* The shell waits for the recorder, so if that ended early, a job would seem over while its program
   ran on. Hence a recorder that runs out of memory or crashes lets go of the program, goes on
   passing it signals, and exits with its status. */
#pragma once

#include "recorder/launch/launch.h"

/* Call it on the main thread. `processes` holds the Processes being recorded. */
void last_resort_arm(Launched *launched, const GPtrArray *processes);

/* The program has ended: from now on a failure exits at once, with `status`. */
void last_resort_set_status(int status);

/* Libraries call `exit` when they run out of memory. After this, that is let through. */
void last_resort_allow_exit(void);
