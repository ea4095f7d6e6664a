#include "recorder/loops/snapshots.h"

#include "abi/scripts.h"

#include <string.h>
#include <unistd.h>

/* The frame as it was, and the rest as it is now. Indices and pointers seldom change. */
typedef struct {
    StackMemory memory;
    const FrameSnapshot *frame;
    int fd;
} SampleMemory;

static bool read_frame(const FrameSnapshot *frame, uint64_t address, void *to, size_t size) {
    const uint64_t offset = address - frame->address;
    const uint64_t held = MIN(frame->size, sizeof frame->stack);
    if (offset >= held || size > held - offset) return false;
    memcpy(to, frame->stack + offset, size);
    return true;
}

static bool read_word(StackMemory *memory, uint64_t address, uint64_t *word) {
    const SampleMemory *self = (SampleMemory *)memory;
    return read_frame(self->frame, address, word, sizeof *word) ||
           pread(self->fd, word, sizeof *word, (off_t)address) == sizeof *word;
}

static bool read_induction(const Induction *induction, const FrameSnapshot *snapshot,
                           uint64_t *value) {
    const uint64_t base = snapshot->frame.registers[induction->base];
    if (!induction->step || !(snapshot->frame.known >> induction->base & 1)) return false;
    *value = induction->is_in_memory ? 0 : base;
    return !induction->is_in_memory ||
           read_frame(snapshot, base + (uint64_t)induction->offset, value, induction->bits / 8);
}

/* `caller` is the Site that the frame returns to, or 0. */
static void add_levels(Position *position, LoopState *loop, const FrameSnapshot *snapshot,
                       Site caller) {
    FunctionLoops *function = loop->function;
    for (; loop->index != NO_LOOP && position->count < MAX_LEVELS;
         loop = function_loop(function, graph_loop(function->graph, loop->index)->parent)) {
        if (!loop->knows_induction) loop->induction = find_induction(function->graph, loop->index);
        loop->knows_induction = true;
        LoopLevel level = {key_mix(key_mix((uintptr_t)loop, snapshot->caller_sp), caller), 0,
                           &loop->induction, loop};
        if (read_induction(&loop->induction, snapshot, &level.value))
            position->levels[position->count++] = level;
    }
}

Position snapshot_read(LoopTable *table, AddressSpace *addresses, int memory_fd, SnapshotHead head,
                       const FrameSnapshot *frames) {
    Position position = {.time_ns = head.time_ns, .ran_ns = head.ran_ns, .in_copy = head.in_copy};
    for (uint32_t i = 0; i < head.count; i++) {
        const FrameSnapshot snapshot = frames[i];
        const Site site = snapshot.frame.site;
        if (!site_is_address(site)) break;
        const CodePoint point = address_space_locate(addresses, site);
        const FunctionLoops *function =
            point.is_runtime ? NULL : loop_table_function(table, &point);
        if (!function) continue;
        LoopState *loop = function_loop_at(function, site_instruction(point.info->site));
        add_levels(&position, loop, &snapshot, i + 1 < head.count ? frames[i + 1].frame.site : 0);
        if (i > 0 || loop->counted.work.of[COUNT_INSTRUCTIONS] <= 0) continue;
        SampleMemory memory = {{read_word}, &snapshot, memory_fd};
        const LoopView view = {function->graph, function->executions,
                               site_pc(site) - site_pc(point.info->site), &memory.memory};
        loop_note_accesses(loop, &view, &snapshot.frame, head.tid);
    }
    for (unsigned i = 0; i < position.count / 2; i++) {
        const LoopLevel inner = position.levels[i];
        position.levels[i] = position.levels[position.count - 1 - i];
        position.levels[position.count - 1 - i] = inner;
    }
    return position;
}
