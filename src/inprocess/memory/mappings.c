#include "inprocess/memory/mappings.h"

#include "base/cpu.h"
#include "base/kernel.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { MOST_LISTED = 16384 }; /* any more are locked like the program's own */

static struct {
    _Atomic uint64_t start, end; /* `start` is 0 in a free entry */
} listed[MOST_LISTED];
static _Atomic uint32_t listed_count;

static uint64_t whole_pages(size_t size) {
    return (size + CPU_PAGE - 1) & -(uint64_t)CPU_PAGE;
}

void mappings_add(void *start, size_t size) {
    for (uint32_t i = 0; i < MOST_LISTED; i++) {
        uint64_t nothing = 0;
        if (listed[i].start ||
            !atomic_compare_exchange_strong(&listed[i].start, &nothing, (uint64_t)start))
            continue;
        listed[i].end = (uint64_t)start + whole_pages(size);
        for (uint32_t count = listed_count;
             count <= i && !atomic_compare_exchange_weak(&listed_count, &count, i + 1);)
            continue;
        return;
    }
}

static void forget(uint64_t from) {
    for (uint32_t i = 0; i < listed_count; i++) {
        const uint64_t start = listed[i].start;
        if (!start || from < start || from >= listed[i].end) continue;
        listed[i].end = from == start ? 0 : from;
        if (from == start) listed[i].start = 0;
        return;
    }
}

void unmap(void *start, size_t size) {
    if (!start) return;
    forget((uint64_t)start);
    KERNEL_CALL(SYS_munmap, start, size);
}

void *map_grow(void *page, size_t size) {
    if (!page) return NULL;
    forget((uint64_t)page);
    const long grown = KERNEL_CALL(SYS_mremap, page, CPU_PAGE, size, MREMAP_MAYMOVE);
    if (grown < 0) {
        KERNEL_CALL(SYS_munmap, page, CPU_PAGE);
        return NULL;
    }
    mappings_add((void *)grown, size);
    return (void *)grown;
}

/* After mlockall(MCL_FUTURE) each new mapping is locked, but an unlocked one stays so as it grows.
 */
static void *map_unlocked(uint64_t hint, size_t size, int flags, long fd, size_t offset) {
    const long page =
        KERNEL_CALL(SYS_mmap, hint, CPU_PAGE, PROT_READ | PROT_WRITE, flags, fd, offset);
    if (page < 0) return NULL;
    KERNEL_CALL(SYS_munlock, page, CPU_PAGE);
    return map_grow((void *)page, size);
}

/* MAP_STACK keeps huge pages out: most of what we map is never touched. */
void *map_private_at(uint64_t hint, size_t size) {
    return map_unlocked(hint, size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
}

void *map_private(size_t size) {
    return map_private_at(0, size);
}

void *map_shared(long fd, size_t offset, size_t size) {
    void *made = map_unlocked(0, size, MAP_SHARED, fd, offset);
    if (made) KERNEL_CALL(SYS_madvise, made, size, MADV_DONTDUMP);
    return made;
}

Mapping mappings_first_in(Mapping range) {
    Mapping first = {range.end, range.end};
    for (uint32_t i = 0; i < listed_count; i++) {
        const Mapping one = {listed[i].start, listed[i].end};
        if (one.start && one.start < first.start && one.end > range.start) first = one;
    }
    return first;
}
