/* Gathers the library's ledger for the writers in format/exchange. */
#pragma once

#include "base/rank.h"
#include "inprocess/api/flopwatch.h"

#include <stdio.h>

/* Returns 0 or an errno. Under the lock. */
int other_format_write(FILE *file, fw_format format, Rank rank);
