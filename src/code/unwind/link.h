/* The check on every unwinding step: a return address follows a call that could have led here. */
#pragma once

#include "code/unwind/address_space.h"

/* `caller` is the site that unwinding a frame at `callee` gave. */
Link link_between(AddressSpace *space, Site caller, const CodePoint *callee);

/* How many of `sites`, innermost first, form a chain of such calls. At least 1 if there are any. */
unsigned linked_length(AddressSpace *space, const Site *sites, unsigned count);
