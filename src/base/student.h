/* Student's t distribution. */
#pragma once

enum { MOST_FREEDOM = 200 };

/* The size that t exceeds, either way, with the given chance. `freedom` is from 1 to MOST_FREEDOM.
 */
double student_critical(double chance, unsigned freedom);
