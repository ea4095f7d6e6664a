/* When a top-level statement is a macro, as `@time f()` is, Julia's line table gives the script's
   file with line numbers of the macro's file. */
#pragma once

#include "model/core/profile.h"

/* Moves code that claims a line outside its statement to the statement's first line, which is true
   in any case. It must run after all source text is read, and before source_place_locations. */
void statements_correct_lines(Profile *profile);
