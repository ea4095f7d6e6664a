/* Tells a pool's busy waiting from its work. */
#pragma once

#include "code/unwind/address_space.h"

/* `sites` are a running thread's, innermost first. */
bool is_waiting(AddressSpace *space, const GArray *sites);
