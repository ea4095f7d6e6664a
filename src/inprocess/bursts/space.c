#include "inprocess/bursts/space.h"

#include "inprocess/hooks/hooks.h"
#include "inprocess/memory/nearby.h"
#include "inprocess/sampler/walk.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum {
    NO_VIEW = MAX_COPY_VIEWS,
    SHARE_OF_ADDRESS_LIMIT = 8, /* the copies take one part in this, at most */
};

CopySpace copy_space;
static _Atomic bool is_claimed, is_open, is_adding_view;
static _Atomic uint32_t generation;
static _Atomic uint32_t first_trusted_copy; /* which holds even if the recorder does not answer */
static _Atomic uint32_t asking, reading, changing; /* numbers of threads */
static uint64_t
    own_views[MAX_COPY_VIEWS]; /* a forked child's, whatever its parent has added since */
static __thread uint32_t own_changes;
static __thread uint64_t waited_ns; /* that the recorder has yet to be told of */

void space_refuse(CopiesRefusal refusal) {
    runtime.channel->copies.refusal = refusal;
}

/* Under `ulimit -v`, what we map is taken from the program. */
static bool is_within_address_limit(bool is_exact) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    KERNEL_CALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
    return copy_space_at(NULL, is_exact).bytes <= limit.rlim_cur / SHARE_OF_ADDRESS_LIMIT;
}

bool space_open(void) {
    CopyHeader *header = &runtime.channel->copies;
    if (header->refusal) return false;
    if (is_open || atomic_exchange(&is_claimed, true)) return is_open;
    const bool is_exact = runtime.options & OPTION_EXACT_LOOPS;
    const CopySpace space =
        is_within_address_limit(is_exact) ? copy_space_map(header, is_exact) : (CopySpace){0};
    if (!space.header) {
        space_refuse(COPIES_NO_ROOM);
        return false;
    }
    mappings_add(space.header, space.bytes);
    header->address = (uint64_t)space.header;
    copy_space = space;
    is_open = true;
    return true;
}

void space_restart_in_child(void) {
    const CopySpace space = copy_space;
    copy_space.header = NULL;
    is_claimed = is_open = is_adding_view = false;
    first_trusted_copy = asking = reading = 0;
    changing = own_changes;
    waited_ns = 0;
    if (!space.header) return;
    for (uint32_t i = 0; i < MAX_COPY_VIEWS && own_views[i]; i++) {
        unmap((void *)own_views[i], space.code_bytes);
        own_views[i] = 0;
    }
    unmap(space.header, space.bytes);
}

static uint32_t add_view(uint64_t near) {
    CopyHeader *header = copy_space.header;
    const uint32_t size = copy_space.code_bytes;
    void *room = header->view_count < MAX_COPY_VIEWS ? map_near(near, near, size) : NULL;
    if (!room) return NO_VIEW;
    if (KERNEL_CALL(SYS_mremap, copy_space.code, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, room) <
            0 ||
        KERNEL_CALL(SYS_mprotect, room, size, PROT_READ | PROT_EXEC) < 0) {
        unmap(room, size);
        space_refuse(COPIES_NOT_EXECUTABLE);
        return NO_VIEW;
    }
    header->views[header->view_count] = own_views[header->view_count] = (uint64_t)room;
    return header->view_count++;
}

static uint32_t find_view(uint64_t near) {
    const CopyHeader *header = copy_space.header;
    for (uint32_t i = 0; i < header->view_count; i++)
        if (is_near(near, near, header->views[i])) return i;
    return NO_VIEW;
}

static uint32_t view_for(uint64_t near) {
    uint32_t view = find_view(near);
    if (view != NO_VIEW) return view;
    while (atomic_exchange(&is_adding_view, true)) KERNEL_CALL(SYS_sched_yield);
    view = find_view(near);
    if (view == NO_VIEW) view = add_view(near);
    is_adding_view = false;
    return view;
}

static uint32_t first_valid_copy(void) {
    const uint32_t recorders = copy_space.header->first_valid_copy;
    const uint32_t own = first_trusted_copy;
    return recorders > own ? recorders : own;
}

/* Goes through the valid copies that have some of the code from `start` to `end`. */
typedef struct {
    uint64_t start, end;
    uint64_t lists_left;
    uint32_t next; /* as CopiedCode.older */
} CopySearch;

/* One that reaches into the range may start in the stretch before. */
static CopySearch search_copies(uint64_t start, uint64_t end) {
    const uint64_t lists = (end - 1) / COPY_STRETCH_BYTES - start / COPY_STRETCH_BYTES + 2;
    return (CopySearch){start, end, lists < COPY_LISTS ? lists : COPY_LISTS,
                        copy_space.header->newest_copies[LONG_COPY_LIST]};
}

static const CopiedCode *next_copy(CopySearch *search) {
    const uint32_t first = first_valid_copy();
    for (;;) {
        while (search->next > first) {
            const CopiedCode *copy = &copy_space.copies[search->next - 1];
            search->next = copy->older;
            if (copy->start < search->end && copy->end > search->start) return copy;
        }
        if (!search->lists_left) return NULL;
        const uint64_t address = search->start + (--search->lists_left - 1) * COPY_STRETCH_BYTES;
        search->next = copy_space.header->newest_copies[copy_list_for(address)];
    }
}

CopyLookUp space_find(uint64_t origin, uint8_t flag) {
    CopyLookUp found = {0};
    CopySearch search = search_copies(origin, origin + 1);
    for (const CopiedCode *copy = NULL; (copy = next_copy(&search));) {
        found.is_refused |= copy->point_count == 0;
        const CopyPoint *point = &copy_space.points[copy->first_point];
        for (const CopyPoint *end = point + copy->point_count; point < end; point++)
            if (point->origin == origin && point->flags & flag)
                return (CopyLookUp){point, copy_space.header->views[copy->view] + point->offset,
                                    false, copy->has_arithmetic};
    }
    return found;
}

static void ask(CopyRequest asked) {
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    uint32_t end = 0;
    CopyRequest *request = ring_reserve(&runtime.channel->ring, sizeof *request, &end);
    if (!request) return;
    *request = asked;
    request->tid = (uint32_t)KERNEL_CALL(SYS_gettid);
    request->time_ns = start_ns - (uint64_t)runtime.clock_lead_ns;
    request->waited_ns = waited_ns;
    ring_commit(request, MESSAGE_COPY_REQUEST);
    walk_hold_until_read(end);
    waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
}

void space_request(CopyPurpose purpose, uint64_t origin) {
    if (!is_readable(origin & -(uint64_t)CPU_PAGE)) return;
    const uint32_t view = view_for(origin);
    if (copy_space.header->refusal) return;
    asking++;
    ask((CopyRequest){
        .address = origin, .end = hooks_stub_end(origin), .purpose = purpose, .view = view});
    asking--;
}

void space_wait_for_requests(void) {
    if (asking) walk_hold_until_read(runtime.channel->ring.head);
}

/* Copies that the recorder has not given up may still lead to each other, so then none is used. */
static void give_up_copies(uint64_t start, uint64_t end) {
    const uint32_t count = copy_space.header->copy_count;
    first_trusted_copy = count;
    ask((CopyRequest){start, end, .purpose = COPY_FORGET_ALL});
    if (copy_space.header->first_valid_copy < count) space_refuse(COPIES_REWRITTEN);
    generation++;
}

uint32_t space_generation(void) {
    return generation;
}

void space_begin_change(void) {
    own_changes++;
    changing++;
    while (reading) KERNEL_CALL(SYS_sched_yield);
}

void space_end_change(void) {
    changing--;
    own_changes--;
}

static bool is_mapped(const CopiedCode *copy, uint64_t *readable_page) {
    for (uint64_t page = copy->start & -(uint64_t)CPU_PAGE; page < copy->end; page += CPU_PAGE) {
        if (page != *readable_page && !is_readable(page)) return false;
        *readable_page = page;
    }
    return true;
}

/* NULL if there is none. Without `may_read`, only one that is unmapped is found. */
static const CopiedCode *find_changed(bool may_read) {
    uint64_t readable_page = 0;
    for (uint32_t i = first_valid_copy(), end = copy_space.header->copy_count; i < end; i++) {
        const CopiedCode *copy = &copy_space.copies[i];
        if (copy->point_count &&
            (!is_mapped(copy, &readable_page) ||
             (may_read && code_checksum((const uint8_t *)copy->start, copy->end - copy->start) !=
                              copy->checksum)))
            return copy;
    }
    return NULL;
}

bool space_check_originals(void) {
    reading++;
    const bool may_read = !changing;
    const CopiedCode *changed = find_changed(may_read);
    reading--;
    uint64_t readable_page = 0;
    if (changed)
        give_up_copies(changed->start,
                       may_read && is_mapped(changed, &readable_page) ? changed->end : 0);
    return may_read && !changed;
}

bool space_note_change(uint64_t start, uint64_t size, bool is_rewritten) {
    const uint64_t end = (start + size + CPU_PAGE - 1) & -(uint64_t)CPU_PAGE;
    CopySearch search = search_copies(start, end);
    for (const CopiedCode *copy = NULL; (copy = next_copy(&search));) {
        if (!copy->point_count) continue;
        give_up_copies(start, is_rewritten ? end : 0);
        return true;
    }
    return false;
}
