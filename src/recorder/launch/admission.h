/* Takes in the processes that connect, as far as the recorder's limits allow, and counts the rest.
 */
#pragma once

#include "recorder/state/session.h"

#include <poll.h>

typedef struct {
    Session *session;
    int listener;
    GPtrArray *processes; /* those being recorded */
    GQueue connections;   /* accepted, and yet to hand over their channels */
} Admission;

enum { ADMISSION_SOURCES = 2 };

/* What to wait for. */
void admission_sources(const Admission *admission, struct pollfd sources[ADMISSION_SOURCES]);

void admission_take_waiting(Admission *admission);

/* Lets the newest process go if the heap has grown close to the limit. */
void admission_make_room(Admission *admission);

/* Ends the recording of the process at this index. */
void admission_close_process(Admission *admission, unsigned index);

void admission_clear(Admission *admission);
