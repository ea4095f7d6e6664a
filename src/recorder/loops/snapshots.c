#include "recorder/loops/snapshots.h"

#include "abi/scripts.h"
#include "code/unwind/stack_memory.h"

#include <unistd.h>

enum { MAX_SNAPSHOT_FRAMES = 16 };

/* The stack as it was, and the rest as it is now. Indices and pointers seldom change. */
typedef struct {
    StackMemory memory;
    StackCopy *stack;
    int fd;
} SampleMemory;

static bool read_word(StackMemory *memory, uint64_t address, uint64_t *word) {
    const SampleMemory *self = (SampleMemory *)memory;
    return self->stack->memory.read(&self->stack->memory, address, word) ||
           pread(self->fd, word, sizeof *word, (off_t)address) == sizeof *word;
}

static bool read_induction(const Induction *induction, const Frame *frame, StackCopy *stack,
                           uint64_t *value) {
    if (!induction->step || !(frame->known >> induction->base & 1)) return false;
    *value = frame->registers[induction->base];
    return !induction->is_in_memory ||
           stack->memory.read(&stack->memory, *value + (uint64_t)induction->offset, value);
}

static void add_levels(Position *position, LoopState *loop, const Frame *frame, const Frame *caller,
                       StackCopy *stack) {
    FunctionLoops *function = loop->function;
    for (; loop->index != NO_LOOP && position->count < MAX_LEVELS;
         loop = function_loop(function, graph_loop(function->graph, loop->index)->parent)) {
        if (!loop->knows_induction) loop->induction = find_induction(function->graph, loop->index);
        loop->knows_induction = true;
        LoopLevel level = {
            key_mix(key_mix((uintptr_t)loop, caller->registers[CPU_SP]), caller->site), 0,
            &loop->induction, loop};
        if (read_induction(&loop->induction, frame, stack, &level.value))
            position->levels[position->count++] = level;
    }
}

static void note_accesses(const SnapshotReader *reader, const SnapshotHead *head, StackCopy *stack,
                          LoopState *loop, const CodePoint *point) {
    SampleMemory memory = {{read_word}, stack, reader->memory_fd};
    const LoopView view = {loop->function->graph, loop->function->executions,
                           site_pc(head->frame.site) - site_pc(point->info->site), &memory.memory};
    if (loop->counted.work.of[COUNT_INSTRUCTIONS] > 0)
        loop_note_accesses(loop, &view, &head->frame, head->tid);
}

Position snapshot_read(const SnapshotReader *reader, const SnapshotHead *head,
                       const uint8_t *stack) {
    Position position = {
        .time_ns = head->time_ns, .ran_ns = head->ran_ns, .in_copy = head->in_copy};
    StackCopy copy = stack_copy(head->stack_address, stack, head->stack_bytes);
    Frame frame = head->frame;
    for (unsigned i = 0; i < MAX_SNAPSHOT_FRAMES && frame.site && site_is_address(frame.site);
         i++) {
        Rule rule;
        Frame caller;
        if (!rule_cache_find(reader->rules, head->generation, frame.site, &rule) ||
            rule.kind != RULE_CALL || rule_step(&rule, &frame, &copy.memory, &caller) != STEP_DONE)
            caller = (Frame){0};
        const CodePoint point = address_space_locate(reader->addresses, frame.site);
        const FunctionLoops *function =
            point.is_runtime ? NULL : loop_table_function(reader->table, &point);
        if (function) {
            LoopState *loop = function_loop_at(function, site_instruction(point.info->site));
            if (i == 0) position.innermost = loop;
            if (i == 0) note_accesses(reader, head, &copy, loop, &point);
            if (head->shows_progress) add_levels(&position, loop, &frame, &caller, &copy);
        }
        if (!head->shows_progress) break;
        frame = caller;
    }
    for (unsigned i = 0; i < position.count / 2; i++) {
        const LoopLevel inner = position.levels[i];
        position.levels[i] = position.levels[position.count - 1 - i];
        position.levels[position.count - 1 - i] = inner;
    }
    return position;
}
