/* One recursive lock serves all that is rare in libflopwatch. It keeps errno. */
#pragma once

void library_lock(void);
void library_unlock(void);
/* In a forked child, which inherits the lock but not the thread that held it. */
void library_reset_lock(void);
