/* Runs a command once, with no input and its output hidden, and times it. */
#pragma once

#include "tune/subject.h"

/* Whatever is left of its process group is killed, since it would slow the next run. A failure
   quotes the last line of its standard error. */
Run child_run(char **words, char **environment, double limit_s);
