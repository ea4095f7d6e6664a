#include "inprocess/bursts/space.h"

#include "inprocess/hooks/hooks.h"
#include "inprocess/sampler/nearby.h"
#include "inprocess/sampler/walk.h"

#include <sys/mman.h>

enum { NO_VIEW = MAX_COPY_VIEWS };

CopySpace copy_space;
static _Atomic bool is_claimed, is_open, is_adding_view;
static __thread uint64_t waited_ns; /* that the recorder has yet to be told of */

void space_refuse(CopiesRefusal refusal) {
    runtime.channel->copies.refusal = refusal;
}

bool space_open(void) {
    CopyHeader *header = &runtime.channel->copies;
    if (header->refusal) return false;
    if (is_open || atomic_exchange(&is_claimed, true)) return is_open;
    const CopySpace space = copy_space_map(header, runtime.options & OPTION_EXACT_LOOPS);
    if (!space.header) {
        space_refuse(COPIES_NO_ROOM);
        return false;
    }
    header->address = (uint64_t)space.header;
    copy_space = space;
    return is_open = true;
}

void space_restart_in_child(void) {
    const CopySpace space = copy_space;
    copy_space.header = NULL;
    is_claimed = is_open = is_adding_view = false;
    waited_ns = 0;
    if (!space.header) return;
    for (uint32_t i = 0; i < space.header->view_count; i++)
        KERNEL_CALL(SYS_munmap, space.header->views[i], space.code_bytes);
    KERNEL_CALL(SYS_munmap, space.header, space.bytes);
}

static uint32_t add_view(uint64_t near) {
    CopyHeader *header = copy_space.header;
    const uint32_t size = copy_space.code_bytes;
    void *room = header->view_count < MAX_COPY_VIEWS ? map_near(near, near, size) : NULL;
    if (!room) return NO_VIEW;
    if (KERNEL_CALL(SYS_mremap, copy_space.code, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, room) <
            0 ||
        KERNEL_CALL(SYS_mprotect, room, size, PROT_READ | PROT_EXEC) < 0) {
        KERNEL_CALL(SYS_munmap, room, size);
        space_refuse(COPIES_NOT_EXECUTABLE);
        return NO_VIEW;
    }
    header->views[header->view_count] = (uint64_t)room;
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

CopyLookUp space_find(uint64_t origin, uint8_t flag) {
    const CopyHeader *header = copy_space.header;
    CopyLookUp found = {0};
    for (uint32_t i = header->copy_count, first = header->first_valid_copy; i-- > first;) {
        const CopiedCode *copy = &copy_space.copies[i];
        if (origin < copy->start || origin >= copy->end) continue;
        found.is_refused |= copy->point_count == 0;
        const CopyPoint *point = &copy_space.points[copy->first_point];
        for (const CopyPoint *end = point + copy->point_count; point < end; point++)
            if (point->origin == origin && point->flags & flag)
                return (CopyLookUp){point, header->views[copy->view] + point->offset, false,
                                    copy->has_arithmetic};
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
    request->waited_ns = waited_ns;
    ring_commit(request, MESSAGE_COPY_REQUEST);
    walk_hold_until_read(end);
    waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
}

void space_request(CopyPurpose purpose, uint64_t origin) {
    if (!is_readable(origin & -(uint64_t)CPU_PAGE)) return;
    ask((CopyRequest){.address = origin,
                      .end = hooks_stub_end(origin),
                      .purpose = purpose,
                      .view = view_for(origin)});
}

static bool is_mapped(const CopiedCode *copy, uint64_t *readable_page) {
    for (uint64_t page = copy->start & -(uint64_t)CPU_PAGE; page < copy->end; page += CPU_PAGE) {
        if (page != *readable_page && !is_readable(page)) return false;
        *readable_page = page;
    }
    return true;
}

bool space_check_originals(void) {
    const CopyHeader *header = copy_space.header;
    uint64_t readable_page = 0;
    for (uint32_t i = header->first_valid_copy, end = header->copy_count; i < end; i++) {
        const CopiedCode *copy = &copy_space.copies[i];
        if (!copy->point_count) continue;
        const bool is_there = is_mapped(copy, &readable_page);
        if (is_there &&
            code_checksum((const uint8_t *)copy->start, copy->end - copy->start) == copy->checksum)
            continue;
        ask((CopyRequest){copy->start, is_there ? copy->end : 0, .purpose = COPY_FORGET_ALL});
        return false;
    }
    return true;
}

bool space_note_change(uint64_t start, uint64_t size, bool is_rewritten) {
    const CopyHeader *header = copy_space.header;
    const uint64_t end = (start + size + CPU_PAGE - 1) & -(uint64_t)CPU_PAGE;
    for (uint32_t i = header->first_valid_copy, last = header->copy_count; i < last; i++) {
        const CopiedCode *copy = &copy_space.copies[i];
        if (!copy->point_count || copy->start >= end || copy->end <= start) continue;
        ask((CopyRequest){start, is_rewritten ? end : 0, .purpose = COPY_FORGET_ALL});
        return true;
    }
    return false;
}
