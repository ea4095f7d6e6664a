/* Stands in for dlclose, to tell the recorder just which code has gone and to withdraw just its
   unwind rules. */
#pragma once

#include <stdint.h>

/* The recorder has been sent the maps of so many newly loaded objects. */
void unloading_note_reported(uint32_t count);
