#include "inprocess/bursts/snapshot.h"

#include "inprocess/sampler/walk.h"

static void copy_stack(FrameSnapshot *snapshot, LiveStack *stack, bool is_innermost) {
    const uint64_t sp = snapshot->frame.registers[CPU_SP];
    const uint64_t start = (sp - (is_innermost ? CPU_RED_ZONE : 0)) & -(uint64_t)sizeof(uint64_t);
    uint64_t word = 0;
    snapshot->address = start;
    while (snapshot->size < SNAPSHOT_STACK_BYTES && start + snapshot->size < snapshot->caller_sp &&
           stack->memory.read(&stack->memory, start + snapshot->size, &word)) {
        __builtin_memcpy(snapshot->stack + snapshot->size, &word, sizeof word);
        snapshot->size += sizeof word;
    }
}

void snapshot_send(SnapshotHead head, const Frame *first, uint32_t limit) {
    SnapshotMessage *message = ring_reserve(
        &runtime.channel->ring, (uint32_t)(sizeof *message + limit * sizeof(FrameSnapshot)), NULL);
    if (!message) return;
    LiveStack stack = live_stack();
    Frame frame = *first;
    for (bool has_caller = true; has_caller && head.count < limit;) {
        FrameSnapshot *snapshot = &message->frames[head.count++];
        Rule rule;
        snapshot->frame = frame;
        has_caller = rule_cache_find(&runtime.channel->rules, runtime.channel->generation,
                                     frame.site, &rule) &&
                     rule.kind == RULE_CALL &&
                     rule_step(&rule, &snapshot->frame, &stack.memory, &frame) == STEP_DONE;
        snapshot->caller_sp = has_caller ? frame.registers[CPU_SP] : UINT64_MAX;
        copy_stack(snapshot, &stack, head.count == 1);
    }
    message->head = head;
    ring_commit(message, MESSAGE_SNAPSHOT);
}
