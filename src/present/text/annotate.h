/* Source interleaved with machine code. */
#pragma once

#include "present/text/views.h"

/* Prints the functions that match `pattern`, and the places where they are inlined. Unless
   `shows_all`, long stretches without samples are left out. False if none has recorded code. */
bool annotate_print(const Report *report, const char *pattern, bool shows_all, Terminal *terminal);
