#pragma once

#include "tune/subject.h"

/* From the streams that libflopwatch wrote in `folder`: the time in regions that match `pattern`,
   on the thread that had most, since the others wait for that one. */
Run region_time(const char *folder, const char *pattern);
