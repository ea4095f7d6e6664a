/* Profiles written out by hand. */
#pragma once

#include "model/select/selection.h"

/* Adds `count` samples of 10 ms each, one after another, to thread 0. `frames` is
   "outer;...;inner", with "name@module" for a frame outside the program, "name+4096" for an
   address, and "?" first for an incomplete stack. */
void invent_samples(Profile *profile, const char *frames, unsigned count, ThreadState state);

Selection *select_all(Profile *profile, const Query *query);
