#include "abi/ring.h"

#include <stddef.h>
#include <string.h>

enum { UNFINISHED = 0, PADDING = 1 << 16 };

typedef struct {
    _Atomic uint32_t size; /* with this header */
    _Atomic uint32_t type;
} Header;

static Header *header_at(const Ring *ring, uint32_t position) {
    return (Header *)&ring->bytes[position % RING_BYTES];
}

uint32_t ring_used(const Ring *ring) {
    const uint32_t tail = ring->tail; /* first, so that it cannot pass the head that we read */
    return ring->head - tail;
}

void *ring_reserve(Ring *ring, uint32_t size, uint32_t *end) {
    if (size > RING_BYTES / 2) return NULL;
    const uint32_t total = (uint32_t)sizeof(Header) + ((size + 7) & ~7U);
    uint32_t head = 0;
    uint32_t padding = 0;
    do {
        const uint32_t tail = ring->tail;
        head = ring->head;
        const uint32_t before_wrap = RING_BYTES - head % RING_BYTES;
        padding = total > before_wrap ? before_wrap : 0;
        if (head - tail + padding + total > RING_BYTES) return NULL;
    } while (!atomic_compare_exchange_weak(&ring->head, &head, head + padding + total));

    if (padding) {
        header_at(ring, head)->size = padding;
        header_at(ring, head)->type = PADDING;
    }
    Header *header = header_at(ring, head + padding);
    header->size = total;
    if (end) *end = head + padding + total;
    return header + 1;
}

void ring_commit(void *payload, uint32_t type) {
    ((Header *)payload - 1)->type = type;
}

bool ring_next(const Ring *ring, uint32_t *cursor, bool writers_dead, RingMessage *message) {
    while (*cursor != ring->head && *cursor % sizeof(Header) == 0 &&
           *cursor - ring->tail < RING_BYTES) {
        const Header *header = header_at(ring, *cursor);
        const uint32_t type = header->type;
        const uint32_t size = header->size;
        if (type == UNFINISHED && !writers_dead) return false;
        if (size < sizeof *header || size > RING_BYTES - *cursor % RING_BYTES) return false;
        *cursor += size;
        if (type == UNFINISHED || type == PADDING) continue;
        *message = (RingMessage){type, size - (uint32_t)sizeof *header, header + 1};
        return true;
    }
    return false;
}

void ring_release(Ring *ring, uint32_t cursor) {
    for (uint32_t tail = ring->tail; tail != cursor;) {
        const uint32_t before_wrap = RING_BYTES - tail % RING_BYTES;
        const uint32_t size = cursor - tail < before_wrap ? cursor - tail : before_wrap;
        memset(&ring->bytes[tail % RING_BYTES], 0, size);
        tail += size;
    }
    ring->tail = cursor;
}

void ring_rewind(Ring *ring, uint32_t *cursor) {
    /* Until the tail follows the head, writers have only this much room. */
    enum { LEAST_OFFSET = 64 << 10 };
    uint32_t head = *cursor;
    const uint32_t start = head - head % RING_BYTES + RING_BYTES;
    if (head % RING_BYTES >= LEAST_OFFSET &&
        atomic_compare_exchange_strong(&ring->head, &head, start))
        ring->tail = *cursor = start;
}
