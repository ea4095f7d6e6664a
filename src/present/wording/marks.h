/* Signs beside a table's rows. A set of marks has bit i for the table's marks[i]. */
#pragma once

#include "present/wording/terminal.h"

typedef struct {
    const char *sign;
    const char *key; /* in JSON */
    const char *meaning;
} MarkName;

#define TOO_SHORT_TO_TIME "too short to time well"

/* After a space, unless there are none. */
void print_mark_signs(Terminal *terminal, const MarkName *marks, unsigned set);
/* A line for each. */
void print_mark_meanings(Terminal *terminal, const MarkName *marks, unsigned set);
