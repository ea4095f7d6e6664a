/* The frames that a forked child has from its parent. Every GArray of sites is innermost first. */
#pragma once

#include "code/unwind/address_space.h"

/* All zeros for a process that was not forked. */
typedef struct {
    GArray *sites;     /* those that the child is not known to have left */
    unsigned start_up; /* how many of the outermost are the start of any process or thread */
} Inherited;

void inherited_set(Inherited *inherited, AddressSpace *space, const GArray *sites);
void inherited_clear(Inherited *inherited);

/* How many of the outermost `sites` are inherited; 0 if only start-up code is. Forgets the frames
   that this stack shows the child to have left. */
unsigned inherited_count(Inherited *inherited, const GArray *sites);

bool inherited_has(const Inherited *inherited, Site site);
