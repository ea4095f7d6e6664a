/* A blocked thread shows only its sp. If a function has moved sp by an amount that its code does
   not fix (a variable-length array, an aligned frame), its caller can be found only on the stack.
 */
#pragma once

#include "code/unwind/unwinder.h"

/* Remembers earlier results, since a search takes longer than many waits last. */
GHashTable *search_hints_new(void);

/* Finds the one return address above `frame` that fits its function and leads to the outermost
   frame. False if there is none, or if several give different stacks. */
bool search_for_caller(Unwinder *unwinder, const Frame *frame, const Rule *rule, Frame *caller);
