/* The process's side of the counting copies: maps them, finds them, asks for more, and sees that
   the originals have not changed. Everything here is async-signal-safe, with signals blocked. */
#pragma once

#include "inprocess/sampler/runtime.h"

/* Its `header` is NULL until space_open. */
extern CopySpace copy_space;

/* False while another thread is opening it, and for good once the process has been refused. */
bool space_open(void);
void space_refuse(CopiesRefusal refusal);
void space_restart_in_child(void);

typedef struct {
    const CopyPoint *point; /* NULL if the address has none */
    uint64_t address;       /* of the point */
    bool is_refused;        /* so there is no use in asking */
    bool has_arithmetic;
} CopyLookUp;

/* The point for `origin` that has `flag`. */
CopyLookUp space_find(uint64_t origin, uint8_t flag);

/* Waits for the recorder to copy the code at `origin`. */
void space_request(CopyPurpose purpose, uint64_t origin);

/* Waits for the copies that other threads have asked for. */
void space_wait_for_requests(void);

/* Whether all code is known to be as it was copied. If some is not, the copies are given up. */
bool space_check_originals(void);

/* Between these calls code may be unmapped or made unreadable, so no thread reads any. They need no
   blocked signals. */
void space_begin_change(void);
void space_end_change(void);

/* How often the copies have been given up. */
uint32_t space_generation(void);

/* Gives the copies up if some are of code in this range, and returns whether it did. */
bool space_note_change(uint64_t start, uint64_t size, bool is_rewritten);
