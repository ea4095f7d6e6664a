/* How much of the machine this process may use, by its control groups and the free memory. */
#pragma once

#include "base/base.h"

typedef struct {
    double cpus; /* CPU seconds a second; INFINITY for no limit */
    double memory_bytes;
} Allowance;

/* `root` is "/", or a folder that imitates its proc and sys. */
Allowance allowance_read(const char *root);
