/* Folded stacks, as flame-graph tools read them: "outer;...;inner MICROSECONDS". */
#pragma once

#include "views/report.h"

void folded_write(const Report *report, FILE *file);
