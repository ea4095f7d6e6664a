#include "abi/rule_cache.h"

static size_t first_way(Site site) {
    const uint64_t hash = site * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS);
    return hash - hash % RULE_CACHE_WAYS;
}

bool rule_cache_find(const RuleCache *cache, uint32_t generation, Site site, Rule *rule) {
    const CachedRule *entry = &cache->entries[first_way(site)];
    for (unsigned way = 0; way < RULE_CACHE_WAYS; way++, entry++) {
        const uint32_t version = entry->version;
        if (entry->site != site || entry->generation != generation) continue;
        *rule = entry->rule;
        atomic_thread_fence(memory_order_acquire);
        return version % 2 == 0 && entry->version == version && rule->kind != RULE_NONE;
    }
    return false;
}

static CachedRule *entry_for(RuleCache *cache, uint32_t generation, Site site) {
    CachedRule *ways = &cache->entries[first_way(site)];
    for (unsigned way = 0; way < RULE_CACHE_WAYS; way++)
        if (ways[way].site == site) return &ways[way];
    for (unsigned way = 0; way < RULE_CACHE_WAYS; way++)
        if (ways[way].site == 0 || ways[way].generation != generation) return &ways[way];
    return &ways[cache->next_victim++ % RULE_CACHE_WAYS];
}

void rule_cache_put(RuleCache *cache, uint32_t generation, Site site, const Rule *rule) {
    CachedRule *entry = entry_for(cache, generation, site);
    entry->version++;
    entry->generation = generation;
    entry->site = site;
    entry->rule = *rule;
    entry->version++;
}
