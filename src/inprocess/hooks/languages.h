/* Finds the user's code in a Julia or Python process: for a sample, the interpreter's frames; for a
   hooked call, the line that it is made for. Everything here is async-signal-safe. */
#pragma once

#include "inprocess/hooks/thread_calls.h"

/* The calling thread's; see scripts_read_frames. */
ScriptCount languages_read_frames(ScriptFrame *frames, uint32_t limit);
/* Lets the recorder copy the last of the generated code. */
void languages_before_exit(void);

uint64_t languages_find_caller(ThreadCalls *thread, const HookFrame *frame);

/* What an outermost call is counted under: its return address, or a Site that is no address. */
static inline uint64_t caller_of(ThreadCalls *thread, const HookFrame *frame) {
    const ScriptSetup *setup = &runtime.channel->scripts.setup;
    return setup->reader || setup->wants_paths ? languages_find_caller(thread, frame)
                                               : frame->return_address;
}
