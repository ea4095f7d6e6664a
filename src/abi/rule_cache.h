/* Rules that the recorder has derived and checked, for the signal handler to apply. One writer,
   any number of readers, no locks. */
#pragma once

#include "abi/rule.h"

#include <stdatomic.h>

enum {
    RULE_CACHE_BITS = 15,
    RULE_CACHE_WAYS = 4,
    /* Code is forgotten in stretches of this many bytes, along with those that share their marks.
     */
    RULE_STRETCH_BYTES = 16 << 10,
    RULE_STRETCH_MARKS = 8192,
};

typedef struct {
    _Atomic uint32_t version; /* odd while the entry is being written */
    uint32_t generation;
    Site site;
    Rule rule;
} CachedRule;

typedef struct {
    uint32_t next_victim;
    _Atomic uint32_t changed_in[RULE_STRETCH_MARKS]; /* generations; the program writes these */
    CachedRule entries[1 << RULE_CACHE_BITS];
} RuleCache;

/* A new generation starts whenever code is unloaded. An entry serves any generation, unless the
   code at its site has changed since the earlier of the two. Async-signal-safe. */
bool rule_cache_find(const RuleCache *cache, uint32_t generation, Site site, Rule *rule);

void rule_cache_put(RuleCache *cache, uint32_t generation, Site site, const Rule *rule);

/* The code from `start` to `end` is not in `generation` what it was before. */
void rule_cache_forget(RuleCache *cache, uint32_t generation, uint64_t start, uint64_t end);
