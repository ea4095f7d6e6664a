/* Gives each name one record and one id. Looking a name up takes no lock. */
#pragma once

#include "abi/region_sink.h"

#include <stdbool.h>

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

/* Past the limits, it gives a name that stands for all the rest. */
Name *name_for(RegionKind kind, int level, const char *group, const char *name);
/* These need the lock. */
uint32_t name_count(void);
Name *name_at(uint32_t id);
void names_define_all(const RegionSink *sink);
