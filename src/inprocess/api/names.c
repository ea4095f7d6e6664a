#include "inprocess/api/names.h"

#include "inprocess/api/lock.h"
#include "inprocess/api/sinks.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BUCKETS = 8192, KINDS = REGION_COUNTER + 1 };

static Name calibration = {.id = CALIBRATION_NAME, .group = "", .name = ""};
static Name overflows[KINDS];
static Name *_Atomic buckets[BUCKETS];
static Name *by_id[MAX_REGION_NAMES] = {&calibration};
static uint32_t count = CALIBRATION_NAME + 1;
static size_t text_used;

uint32_t name_count(void) {
    return count;
}

Name *name_at(uint32_t id) {
    return by_id[id];
}

static void define(const RegionSink *sink, const Name *name) {
    sink->define(name->id, name->kind, name->level, name->group, name->name);
}

void names_define_all(const RegionSink *sink) {
    for (uint32_t id = 0; id < count; id++) define(sink, by_id[id]);
}

static Name *register_name(Name *name) {
    by_id[name->id = count++] = name;
    for (unsigned i = 0; i < SINK_COUNT; i++)
        if (sinks[i]) define(sinks[i], name);
    return name;
}

static Name *find(Name *first, const Name *wanted) {
    for (Name *known = first; known; known = known->next)
        if (known->kind == wanted->kind && known->level == wanted->level &&
            strncmp(known->name, wanted->name, MAX_NAME_PART_BYTES) == 0 &&
            strncmp(known->group, wanted->group, MAX_NAME_PART_BYTES) == 0)
            return known;
    return NULL;
}

static Name *add(Name *_Atomic *bucket, Name wanted, size_t group_length, size_t name_length) {
    const size_t size = group_length + name_length + 2;
    const bool has_room = count < MAX_REGION_NAMES - KINDS &&
                          text_used + size < NAME_TEXT_BYTES - MAX_NAME_PART_BYTES;
    Name *added = has_room ? calloc(1, sizeof *added + size) : NULL;
    if (!added) {
        Name *rest = &overflows[wanted.kind];
        if (rest->id) return rest;
        *rest = (Name){.kind = wanted.kind, .group = "", .name = "[too many names]"};
        return register_name(rest);
    }
    text_used += size;
    char *text = (char *)(added + 1);
    *added = wanted;
    added->group = memcpy(text, wanted.group, group_length);
    added->name = memcpy(text + group_length + 1, wanted.name, name_length);
    added->next = *bucket;
    Name *registered = register_name(added);
    *bucket = registered;
    return registered;
}

Name *name_for(RegionKind kind, int level, const char *group, const char *name) {
    const Name wanted = {
        .kind = kind, .level = level, .group = group ? group : "", .name = name ? name : ""};
    const size_t group_length = strnlen(wanted.group, MAX_NAME_PART_BYTES);
    const size_t name_length = strnlen(wanted.name, MAX_NAME_PART_BYTES);
    const uint64_t hash = XXH64(wanted.name, name_length,
                                XXH64(wanted.group, group_length, (uint64_t)(uint32_t)level));
    Name *_Atomic *bucket = &buckets[hash % BUCKETS];
    Name *found = find(*bucket, &wanted);
    if (found) return found;
    library_lock();
    found = find(*bucket, &wanted);
    if (!found) found = add(bucket, wanted, group_length, name_length);
    library_unlock();
    return found;
}
