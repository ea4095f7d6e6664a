/* A queue in shared memory: any thread of the program writes, the recorder reads. Writers take no
   lock and never wait, and are async-signal-safe. The program can overwrite the ring, so the
   reader checks every size. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { RING_BYTES = 8 << 20 };

typedef struct {
    /* Byte counts that wrap at 2^32, so that `tail` can be a futex. */
    _Alignas(64) _Atomic uint32_t head;
    _Alignas(64) _Atomic uint32_t tail;
    _Alignas(64) uint8_t bytes[RING_BYTES];
} Ring;

typedef struct {
    uint32_t type;
    uint32_t size; /* of the payload, rounded up to 8 */
    const void *payload;
} RingMessage;

/* Returns zeroed room for a payload, or NULL if the ring is full. The message has been read once
   `tail` reaches *end, which may be NULL. */
void *ring_reserve(Ring *ring, uint32_t size, uint32_t *end);

/* Publishes a reserved payload. `type` is in 1..65535. */
void ring_commit(void *payload, uint32_t type);

uint32_t ring_used(const Ring *ring);

/* Gives the message at *cursor, which starts at `tail`, and moves the cursor past it. An
   unfinished message ends the reading, unless `writers_dead` says that it will never finish. */
bool ring_next(const Ring *ring, uint32_t *cursor, bool writers_dead, RingMessage *message);

/* Hands everything before `cursor` back to the writers. */
void ring_release(Ring *ring, uint32_t cursor);

/* If the ring is empty, moves on to its first byte, so that a run of any length touches only as
   much of it as its largest backlog. `*cursor` must be at `tail`. */
void ring_rewind(Ring *ring, uint32_t *cursor);
