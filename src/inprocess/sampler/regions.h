/* Keeps the regions of a program that links libflopwatch in the channel. */
#pragma once

#include "inprocess/sampler/runtime.h"

void regions_restart_in_child(void);
