#include "abi/copies.h"

#include <sys/mman.h>

enum {
    CODE_BYTES = 2 << 20,
    MOST_POINTS = 3 << 17,
    MOST_COPIES = 1 << 13,
    MOST_COUNTERS = 1 << 16
};

CopySpace copy_space_at(CopyHeader *header, bool is_exact) {
    const uint32_t scale = is_exact ? EXACT_COPY_SCALE : 1;
    CopySpace space = {.header = header,
                       .code_bytes = CODE_BYTES * scale,
                       .most_points = MOST_POINTS * scale,
                       .most_copies = MOST_COPIES * scale,
                       .most_counters = MOST_COUNTERS * scale};
    const uint64_t table = (uint64_t)header + sizeof *header;
    const uint64_t code = table + 2 * (uint64_t)COPY_TABLE_BYTES;
    const uint64_t points = code + space.code_bytes;
    const uint64_t copies = points + space.most_points * sizeof(CopyPoint);
    space.table_room = (uint64_t *)table;
    space.code = (uint8_t *)code;
    space.points = (CopyPoint *)points;
    space.copies = (CopiedCode *)copies;
    space.bytes = copies + space.most_copies * sizeof(CopiedCode) - (uint64_t)header;
    return space;
}

/* With an old size of 0, mremap maps the same file again, and so needs no descriptor. */
CopySpace copy_space_map(CopyHeader *in_channel, bool is_exact) {
    const long address =
        KERNEL_CALL(SYS_mremap, in_channel, 0, copy_space_at(NULL, is_exact).bytes, MREMAP_MAYMOVE);
    return address < 0 ? (CopySpace){0} : copy_space_at((CopyHeader *)address, is_exact);
}

const CopyPoint *copy_point_at(const CopySpace *space, uint64_t pc) {
    const CopyHeader *header = space->header;
    for (uint32_t view = 0; header && view < header->view_count && view < MAX_COPY_VIEWS; view++) {
        const uint64_t offset = pc - header->views[view];
        if (offset >= space->code_bytes) continue;
        const uint32_t count = header->point_count;
        uint32_t low = 0;
        uint32_t high = count < space->most_points ? count : space->most_points;
        while (low < high) {
            const uint32_t middle = low + (high - low) / 2;
            if (space->points[middle].offset == offset) return &space->points[middle];
            if (space->points[middle].offset < offset)
                low = middle + 1;
            else
                high = middle;
        }
    }
    return NULL;
}

uint64_t copy_point_recover(const CopyPoint *point, const CopyThread *thread, Frame *frame) {
    const uint64_t pc = point->flags & POINT_IN_TRANSIT ? frame->registers[CPU_COPY_TARGET]
                        : point->flags & POINT_STOPPING ? thread->target
                                                        : point->origin;
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        if (point->saved >> i & 1) frame->registers[i] = thread->saved[i];
    if (point->flags & POINT_AFTER_SYSCALL) frame->registers[CPU_SYSCALL_RETURN] = pc;
    frame->site = pc | SITE_INTERRUPTED;
    return pc;
}

/* Each step can be undone, so a change in any one word always shows. */
uint64_t code_checksum(const uint8_t *bytes, size_t size) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t sum = size;
    size_t at = 0;
    for (uint64_t word = 0; at + sizeof word <= size; at += sizeof word) {
        __builtin_memcpy(&word, bytes + at, sizeof word);
        sum = ((sum << 29 | sum >> 35) ^ word) * odd;
    }
    for (; at < size; at++) sum = (sum ^ bytes[at]) * odd;
    return sum;
}
