#pragma once

/* Looks up libc's functions at start-up, since a later dlsym could deadlock. */
void guarded_find_all(void);
