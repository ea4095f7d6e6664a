/* The recorder's loop: accepts new processes, drains their rings and polls their threads. */
#pragma once

#include "recorder/launch/launch.h"
#include "recorder/launch/listener.h"
#include "recorder/threads/session.h"

typedef struct {
    int status; /* from waitpid */
    uint64_t end_ns;
} Outcome;

/* Returns once the launched program has ended, with every process's stream closed. */
Outcome watch_program(Session *session, int listener, Launched *launched);
