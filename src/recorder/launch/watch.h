/* The recorder's loop: accepts new processes, drains their rings and polls their threads. */
#pragma once

#include "recorder/connections/listener.h"
#include "recorder/launch/launch.h"
#include "recorder/state/session.h"

/* Returns the time at which the launched program ended, with every process's stream closed.
   Meanwhile `processes` holds those being recorded. */
uint64_t watch_program(Session *session, int listener, Launched *launched, GPtrArray *processes);
