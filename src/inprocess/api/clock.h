/* Turns the markers' ticks into time. */
#pragma once

void library_start_clock(void);
/* By the two clocks' progress since the library was loaded. */
long double library_ns_per_tick(void);
