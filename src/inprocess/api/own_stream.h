/* Writes the library's ledger as one stream of a recording. Its chunks are zstd frames of stored
   blocks (RFC 8878), so that the program needs no compressor. */
#pragma once

#include "base/rank.h"

#include <stdio.h>

/* Returns 0 or an errno. Under the lock. */
int own_stream_write(FILE *file, Rank rank);
