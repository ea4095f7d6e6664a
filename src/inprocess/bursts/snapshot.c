#include "inprocess/bursts/snapshot.h"

void snapshot_send(SnapshotHead head, uint32_t most_bytes) {
    head.stack_address = head.frame.registers[CPU_SP] - CPU_RED_ZONE;
    for (uint64_t page = head.stack_address & -(uint64_t)CPU_PAGE;
         head.stack_bytes < most_bytes && is_readable(page); page += CPU_PAGE)
        head.stack_bytes = (uint32_t)(page + CPU_PAGE - head.stack_address);
    if (head.stack_bytes > most_bytes) head.stack_bytes = most_bytes;
    SnapshotMessage *message =
        ring_reserve(&runtime.channel->ring, (uint32_t)sizeof *message + head.stack_bytes, NULL);
    if (!message) return;
    message->head = head;
    kernel_copy(message->stack, (const void *)head.stack_address, head.stack_bytes);
    ring_commit(message, MESSAGE_SNAPSHOT);
}
