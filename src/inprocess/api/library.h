/* The inside of libflopwatch, which links libc only. */
#pragma once

#include "format/transcript.h"
#include "inprocess/api/flopwatch.h"

#include <stdio.h>

/* A program that writes its own files must still do so under `flopwatch run`. So there are two
   books, and each region goes to those that are open. */
enum { BOOK_OF_PROFILER, BOOK_OF_OURS, BOOK_COUNT };

typedef struct Name Name;
struct Name {
    uint32_t id;
    RegionKind kind;
    int32_t level;
    const char *group, *name;
    Name *next; /* with the same hash */
    /* Of a counter, under the lock. */
    bool is_set;
    int64_t integer;
    double real;
};

enum { OPEN_IN_EACH = 1 };

/* What an fw_region holds. */
typedef struct __attribute__((may_alias)) {
    uint64_t opener; /* 0 if closed; the only book, which has begun[0]; or OPEN_IN_EACH */
    uint64_t start;
    uint64_t *begun[BOOK_COUNT];
} OpenRegion;

/* control.c */

extern const RegionBook *_Atomic books[BOOK_COUNT];
extern const RegionBook *_Atomic only_book; /* NULL unless exactly one is open */

/* One lock, which may be taken again, serves all that is rare. It keeps errno. */
void library_lock(void);
void library_unlock(void);
/* Tells a book the names so far, measures the markers, and starts recording. Under the lock. */
void library_open_book(unsigned which, const RegionBook *book);
/* Whether the category is enabled, recorded or not. */
bool library_wants(uint32_t category);
/* By the two clocks' progress since the library was loaded. */
long double library_ns_per_tick(void);

/* names.c */

/* Past the limits, it gives a name that stands for all the rest. */
Name *name_for(RegionKind kind, int level, const char *group, const char *name);
/* These need the lock. */
uint32_t name_count(void);
Name *name_at(uint32_t id);
void names_define_all(const RegionBook *book);

/* markers.c */

void region_begin(OpenRegion *region, const Name *name);
/* Returns its ticks. */
uint64_t region_end(OpenRegion *region, uint64_t flops, uint64_t bytes);
void markers_measure(void);

/* counters.c; both need the lock */

void counters_reset(void);
bool counters_print(FILE *file);

/* alone.c */

typedef struct {
    Ledger *ledger;   /* NULL until fw_start */
    ClockPair origin; /* its start, or the last reset */
    uint64_t origin_realtime_us;
} Alone;

extern Alone alone;

void alone_start_if_asked(void);
void alone_write_if_asked(void);
void alone_reset(void);
void alone_restart_in_child(void);

typedef void TracePiece(void *context, uint32_t thread, const uint8_t *bytes, size_t size);
/* Gives each block of the trace so far. Returns 0 or an errno. Under the lock. */
int alone_read_trace(TracePiece *take, void *context);

/* own_stream.c and other_formats.c return 0 or an errno. Under the lock. */

int own_stream_write(FILE *file, Rank rank);
int other_format_write(FILE *file, fw_format format, Rank rank);
