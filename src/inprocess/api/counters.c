#include "inprocess/api/counters.h"

#include "inprocess/api/flopwatch.h"
#include "inprocess/api/lock.h"
#include "inprocess/api/names.h"
#include "inprocess/api/sinks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void change(const char *group, const char *name, int64_t integer, double real, bool adds) {
    if (!library_wants(FW_CATEGORY_ALL) || !(sinks[SINK_OF_PROFILER] || sinks[SINK_OF_LIBRARY]))
        return;
    Name *counter = name_for(REGION_COUNTER, 0, group, name);
    library_lock();
    counter->integer = adds ? (int64_t)((uint64_t)counter->integer + (uint64_t)integer) : integer;
    counter->real = adds ? counter->real + real : real;
    counter->is_set = true;
    uint64_t bits = 0;
    memcpy(&bits, &counter->real, sizeof bits);
    for (unsigned i = 0; i < SINK_COUNT; i++)
        if (sinks[i]) sinks[i]->set_counter(counter->id, counter->integer, bits);
    library_unlock();
}

void fw_counter_set(const char *group, const char *name, int64_t integer, double real) {
    change(group, name, integer, real, false);
}

void fw_counter_add(const char *group, const char *name, int64_t integer, double real) {
    change(group, name, integer, real, true);
}

static Name copy_of(const char *group, const char *name) {
    library_lock();
    const Name counter = *name_for(REGION_COUNTER, 0, group, name);
    library_unlock();
    return counter;
}

int64_t fw_counter_integer(const char *group, const char *name) {
    return copy_of(group, name).integer;
}

double fw_counter_real(const char *group, const char *name) {
    return copy_of(group, name).real;
}

void counters_reset(void) {
    for (uint32_t id = 0; id < name_count(); id++) {
        Name *counter = name_at(id);
        if (!counter->is_set) continue;
        counter->is_set = false;
        counter->integer = 0;
        counter->real = 0;
    }
}

static int compare_names(const void *a, const void *b) {
    const Name *left = *(const Name *const *)a;
    const Name *right = *(const Name *const *)b;
    const int order = strcmp(left->group, right->group);
    return order ? order : strcmp(left->name, right->name);
}

bool counters_print(FILE *file) {
    const Name **sorted = calloc(name_count(), sizeof(Name *));
    if (!sorted) return false;
    size_t count = 0;
    for (uint32_t id = 0; id < name_count(); id++)
        if (name_at(id)->is_set) sorted[count++] = name_at(id);
    qsort(sorted, count, sizeof(Name *), compare_names);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(sorted[i]->group, sorted[i - 1]->group) != 0)
            fprintf(file, "%s:\n", sorted[i]->group);
        fprintf(file, "  %s: %" PRId64 " | %g\n", sorted[i]->name, sorted[i]->integer,
                sorted[i]->real);
    }
    free(sorted);
    return true;
}
