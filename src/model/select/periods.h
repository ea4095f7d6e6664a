/* Which of a region's totals a selection takes, where there is no trace. A call is recorded in the
   period in which it ends, so a long one is placed by the regions inside it, which ended sooner. */
#pragma once

#include "model/select/selection.h"

/* For each of the process's RegionPeriods, the part that the selection takes, from 0 to 1. A region
   takes no less time than those inside it. The caller frees the result. */
double *period_parts(const Selection *selection, const ProfileProcess *process);
