#include "inprocess/loading/unloading.h"

#include "inprocess/bursts/bursts.h"
#include "inprocess/libc/libc.h"
#include "inprocess/loading/maps.h"
#include "inprocess/sampler/runtime.h"

#include <dlfcn.h>
#include <link.h>

enum { MOST_OBJECTS = 8192 };

/* Compared with the linker's own count, it shows whether any object was loaded unseen. */
static _Atomic uint64_t reported_loads;

typedef struct {
    const void *headers;
    uint64_t start, end; /* of its code */
} Object;

/* The linker's list as it last was, since an object that has gone can no longer be asked where it
   lay. That list only appends and removes. Its lock, which a callback holds, guards this too. */
static struct {
    Object *objects; /* may be NULL */
    uint32_t count;
    uint64_t loads, unloads; /* so far, in any namespace */
} known;

void unloading_note_reported(uint32_t count) {
    reported_loads += count;
}

static Object object_of(const struct dl_phdr_info *info) {
    Object object = {info->dlpi_phdr, 0, 0};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
        const uint64_t start = info->dlpi_addr + segment->p_vaddr;
        if (!object.end) object.start = start - start % CPU_PAGE;
        object.end = start + segment->p_memsz;
    }
    return object;
}

static int add_if_new(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    uint32_t *passed = context;
    if (*passed == MOST_OBJECTS) return 1;
    if ((*passed)++ == known.count) known.objects[known.count++] = object_of(info);
    return 0;
}

typedef struct {
    uint32_t kept, next; /* the objects between these have gone */
} Sorting;

static int keep_object(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    Sorting *sorting = context;
    Object *objects = known.objects;
    while (sorting->next < known.count && objects[sorting->next].headers != info->dlpi_phdr)
        sorting->next++;
    if (sorting->next == known.count) return 1;
    const Object kept = objects[sorting->next];
    objects[sorting->next++] = objects[sorting->kept];
    objects[sorting->kept++] = kept;
    return 0;
}

/* False if our list cannot account for the change, or the recorder was not told. */
static bool report_each_gone(const struct dl_phdr_info *now, uint32_t generation) {
    if (now->dlpi_adds != known.loads) return false;
    Sorting sorting = {0};
    dl_iterate_phdr(keep_object, &sorting);
    if (known.count - sorting.kept != now->dlpi_subs - known.unloads) return false;
    for (; known.count > sorting.kept; known.count--) {
        const Object *gone = &known.objects[known.count - 1];
        if (!gone->end) continue;
        if (!maps_send_unmapped(gone->start, gone->end)) return false;
        rule_cache_forget(&runtime.channel->rules, generation, gone->start, gone->end);
    }
    return true;
}

static void report_gone(const struct dl_phdr_info *now) {
    const uint32_t generation = runtime.channel->generation + 1;
    if (!report_each_gone(now, generation)) {
        maps_send();
        rule_cache_forget(&runtime.channel->rules, generation, 0, UINT64_MAX);
        known.count = 0;
        known.loads = 0;
    }
    runtime.channel->generation = generation;
}

/* A callback, so that nothing is loaded in an old place until the recorder has been told. */
static int catch_up(struct dl_phdr_info *now, size_t size, void *unused) {
    (void)size, (void)unused;
    if (now->dlpi_subs != known.unloads) report_gone(now);
    if (!known.objects) known.objects = map_private(MOST_OBJECTS * sizeof(Object));
    if (now->dlpi_adds != known.loads && known.objects) dl_iterate_phdr(add_if_new, &(uint32_t){0});
    if (now->dlpi_adds != reported_loads && maps_send()) reported_loads = now->dlpi_adds;
    known.loads = now->dlpi_adds;
    known.unloads = now->dlpi_subs;
    return 1;
}

EXPORTED int dlclose(void *handle) {
    if (!runtime_is_recording()) return libc()->dlclose(handle);
    dl_iterate_phdr(catch_up, NULL);
    maps_send_unmapped(0, 0);
    bursts_before_unloading();
    const int result = libc()->dlclose(handle);
    /* A destructor may have confined the process. */
    if (runtime_is_recording()) dl_iterate_phdr(catch_up, NULL);
    bursts_after_unloading();
    bursts_resume();
    return result;
}
