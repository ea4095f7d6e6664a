#include "abi/rule_cache.h"

static size_t first_way(Site site) {
    const uint64_t hash = site * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS);
    return hash - hash % RULE_CACHE_WAYS;
}

static bool is_unchanged_since(const RuleCache *cache, Site site, uint32_t generation) {
    return cache->changed_in[site_instruction(site) / RULE_STRETCH_BYTES % RULE_STRETCH_MARKS] <=
           generation;
}

bool rule_cache_find(const RuleCache *cache, uint32_t generation, Site site, Rule *rule) {
    const CachedRule *entry = &cache->entries[first_way(site)];
    for (unsigned way = 0; way < RULE_CACHE_WAYS; way++, entry++) {
        const uint32_t version = entry->version;
        if (entry->site != site) continue;
        if (!is_unchanged_since(cache, site,
                                entry->generation < generation ? entry->generation : generation))
            return false;
        *rule = entry->rule;
        atomic_thread_fence(memory_order_acquire);
        return version % 2 == 0 && entry->version == version && rule->kind != RULE_NONE;
    }
    return false;
}

static CachedRule *entry_for(RuleCache *cache, Site site) {
    CachedRule *ways = &cache->entries[first_way(site)];
    for (unsigned way = 0; way < RULE_CACHE_WAYS; way++)
        if (ways[way].site == site) return &ways[way];
    for (unsigned way = 0; way < RULE_CACHE_WAYS; way++)
        if (ways[way].site == 0 || !is_unchanged_since(cache, ways[way].site, ways[way].generation))
            return &ways[way];
    return &ways[cache->next_victim++ % RULE_CACHE_WAYS];
}

void rule_cache_put(RuleCache *cache, uint32_t generation, Site site, const Rule *rule) {
    CachedRule *entry = entry_for(cache, site);
    entry->version++;
    entry->generation = generation;
    entry->site = site;
    entry->rule = *rule;
    entry->version++;
}

void rule_cache_forget(RuleCache *cache, uint32_t generation, uint64_t start, uint64_t end) {
    const uint64_t first = start / RULE_STRETCH_BYTES;
    const uint64_t count = (end - 1) / RULE_STRETCH_BYTES - first + 1;
    for (uint64_t i = 0; i < count && i < RULE_STRETCH_MARKS; i++)
        atomic_store_explicit(&cache->changed_in[(first + i) % RULE_STRETCH_MARKS], generation,
                              memory_order_release);
}
