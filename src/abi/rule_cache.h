/* Rules that the recorder has derived and checked, for the signal handler to apply. One writer,
   any number of readers, no locks. */
#pragma once

#include "abi/rule.h"

#include <stdatomic.h>

enum { RULE_CACHE_BITS = 15, RULE_CACHE_WAYS = 4 };

typedef struct {
    _Atomic uint32_t version; /* odd while the entry is being written */
    uint32_t generation;
    Site site;
    Rule rule;
} CachedRule;

typedef struct {
    uint32_t next_victim;
    CachedRule entries[1 << RULE_CACHE_BITS];
} RuleCache;

/* A new generation starts whenever code may have been unloaded; it sees no older entry.
   Async-signal-safe. */
bool rule_cache_find(const RuleCache *cache, uint32_t generation, Site site, Rule *rule);

void rule_cache_put(RuleCache *cache, uint32_t generation, Site site, const Rule *rule);
