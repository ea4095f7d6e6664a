/* Nothing in a signal says whether it was sent to us alone, or also to the program: by a terminal,
   to the process group, or to every process of a job. So an idle child stands beside the program.
   What it got, the program got. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int socket; /* -1 without a witness */
} Witness;

/* The signals to ask about must be blocked, and the process must have one thread. */
Witness witness_start(void);

/* Waits a moment for the signal, since a job's processes get theirs one by one. Each is seen once.
 */
bool witness_saw(Witness *witness, int number, pid_t sender);

void witness_stop(Witness *witness);
