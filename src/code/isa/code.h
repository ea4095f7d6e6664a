/* What every reader of machine code starts from. */
#pragma once

#include "base/base.h"

/* Executable bytes, and the addresses at which they lie. */
typedef struct {
    Range range;
    const uint8_t *bytes;
} Code;
