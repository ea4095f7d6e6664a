/* Records a thread's time in the kernel where no sample may be taken there, since the signal could
   cut a system call short. The clocks give its amount and its time. It has no callers: those of
   the samples around it need not be the ones that entered the kernel. */
#pragma once

#include "recorder/threads/threads.h"

/* Call it after charging a running sample, and as the thread ends. */
void in_kernel_write(Process *process, Thread *thread, bool has_ended);
