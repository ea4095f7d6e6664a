/* Which values run in the next round. */
#pragma once

#include "tune/tune.h"

/* The working value that is most surely fast; NO_CANDIDATE if none has been timed. */
int race_leader(const Race *race, const Candidate *candidates);

/* The indexes of the leader and of its contenders, the closest first. The leader is alone once no
   other value can be much faster. The caller unrefs the array. */
GArray *choose_next_round(const Race *race, const Candidate *candidates, double tolerance);
