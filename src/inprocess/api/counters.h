/* Counters. The library holds their values, and tells the sinks of each change. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Both need the lock. */
void counters_reset(void);
bool counters_print(FILE *file);
