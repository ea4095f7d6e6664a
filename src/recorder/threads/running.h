/* Finishes and records the samples that the signal handler took. */
#pragma once

#include "recorder/state/process_state.h"

/* `size` is that of the whole message. */
void running_on_sample(Process *process, const SampleMessage *shared, uint32_t size);

void running_on_served(Process *process, const SampleMessage *shared, uint32_t size);

void running_on_forked(Process *process, const SampleMessage *shared, uint32_t size);
/* Call it before reading any stack that is to be written. It uses the process's scratch array. */
void running_read_inherited(Process *process);
