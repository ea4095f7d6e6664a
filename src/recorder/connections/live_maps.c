#include "recorder/connections/live_maps.h"

#include <fcntl.h>
#include <unistd.h>

bool maps_message_read(const RingMessage *message, MapsMessage *head) {
    if (message->type != MESSAGE_MAPS || message->size < sizeof *head) return false;
    *head = *(const MapsMessage *)message->payload;
    return head->size <= message->size - sizeof *head;
}

GString *live_maps_read(pid_t pid, int kept_fd) {
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d/maps", pid);
    const int fd = kept_fd >= 0 ? kept_fd : open(path, O_RDONLY | O_CLOEXEC);
    GString *text = g_string_new("");
    if (fd < 0) return text;
    char block[4096];
    lseek(fd, 0, SEEK_SET);
    for (ssize_t size = 0; (size = read(fd, block, sizeof block)) > 0;)
        g_string_append_len(text, block, size);
    if (fd != kept_fd) close(fd);
    return text;
}

/* The live maps may already be past an exit or a dlclose. If so, a message about that is waiting,
   and the samples before it need the files that were there. So then the earliest word stands. */
void live_maps_apply(AddressSpace *space, const GString *live, const Ring *ring, uint32_t cursor) {
    bool is_changing = false;
    RingMessage message;
    MapsMessage head;
    while (ring_next(ring, &cursor, true, &message)) {
        if (!maps_message_read(&message, &head)) continue;
        is_changing = true;
        address_space_add(space, ((const MapsMessage *)message.payload)->text, head.size);
        if (head.end == UINT64_MAX) return;
    }
    if (is_changing)
        address_space_add(space, live->str, live->len);
    else if (live->len)
        address_space_load(space, live->str, live->len);
}
