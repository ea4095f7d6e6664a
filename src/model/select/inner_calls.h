/* Which inner calls a time window takes. They are recorded only as totals for a period, so they are
   spread over the time that the calls around them took, and not over the whole period. */
#pragma once

#include "model/select/query.h"

/* For each of the profile's Calls that is inside another, the part in the query's window, from 0 to
   1. Together they take no more of it than the calls around them do. The caller frees the result.
 */
double *inner_calls_in_window(const Profile *profile, const Query *query);
