/* What hwloc reports, and the CPUs to measure on. */
#pragma once

#include "machine/machine.h"

/* Fills in the machine's counts and reported caches. Returns the kernel's numbers, as unsigned, of
   one CPU on each core in the affinity mask, up to `most_threads`; or NULL. */
GArray *topology_read(MachineFacts *machine, unsigned most_threads, GError **error);
