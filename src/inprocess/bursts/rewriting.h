/* Sees that no thread goes on in a copy of code that the program is about to rewrite.
   Async-signal-safe, with signals blocked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call this for an mprotect, before the program can go on. Returns whether it has cost the copies.
 */
bool rewriting_note_protection(uint64_t start, uint64_t size, uint64_t protection);
/* Waits for other threads to leave outdated copies, or all copies. */
void rewriting_wait_for_threads(bool in_any_copy);
