/* Records time queued for a CPU that no sample stands for; see accounts.h. It goes under a marker,
   below the callers that the thread had whenever it was seen around then. */
#pragma once

#include "recorder/threads/threads.h"

/* Call it as a stretch ends, before the stack that ends it is written. */
void queued_begin(Process *process, Thread *thread, StretchKind stretch);

/* Writes what has gathered. `ending` is the stack that ended the stretch, or NULL. */
void queued_finish(Process *process, Thread *thread, const LastStack *ending);

/* Both, for what follows the thread's last message. It is taken to have gone on as before. */
void queued_at_end(Process *process, Thread *thread);
