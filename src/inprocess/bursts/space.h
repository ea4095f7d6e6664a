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

/* Whether all code is as it was copied. If not, the copies are given up. */
bool space_check_originals(void);

/* Gives the copies up if some are of code in this range, and returns whether it did. */
bool space_note_change(uint64_t start, uint64_t size, bool is_rewritten);
