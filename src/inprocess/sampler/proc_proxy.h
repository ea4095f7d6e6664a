/* Where ptrace access is denied, /proc tells where a blocked thread stands only to the other
   threads of its process. This one passes that on to the recorder. libc does not know of it, so the
   program keeps its single-threaded fast paths; it has its own empty descriptor table and takes no
   signal. It must not touch thread-local storage, which it shares with the main thread. */
#pragma once

#include "inprocess/sampler/runtime.h"

void proc_proxy_start(void);
