/* What arithmetic.S and its table in kernels.c must agree on. */
#pragma once

#define CHAINS 14
#define STEPS_PER_ROUND 4
#define TERM_OFFSET 1024
