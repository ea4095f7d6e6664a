/* The measurements of the machines on which a profile was made. Nothing here measures. */
#pragma once

#include "machine/machine.h"
#include "model/core/profile.h"

/* The hosts that have one kind of machine. */
typedef struct {
    char *hosts;           /* such as "n1, n2 and 7 more" */
    GArray *threads;       /* indexes, in the order given */
    MachineFacts *machine; /* NULL if it has not been measured */
} HostKind;

/* Divides `threads` into at least one HostKind. A measurement comes from the recording, or else
   from this user's saved one of that kind. With a `path`, all hosts are taken to be the machine in
   that file, and the result is NULL if it cannot be used. */
GArray *profile_find_machines(Profile *profile, GArray *threads, const char *path, GError **error);
