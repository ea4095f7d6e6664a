/* Walks a stack in the recorder. */
#pragma once

#include "abi/rule_cache.h"
#include "code/unwind/step.h"

typedef struct {
    AddressSpace *space;
    StackMemory *memory;
    RuleCache *cache;    /* if not NULL, gets each rule that passed its check */
    uint32_t generation; /* of `cache` */
    GHashTable *hints;   /* from search_hints_new; if NULL, the stack is never searched */
    GArray *sps;         /* if not NULL, gets the sp of each site */

    bool searched;    /* set if a frame's size came from a search */
    uint64_t last_sp; /* set to that of the last frame */
    unsigned nesting; /* of searches */
    uint64_t work;    /* done by searches */
} Unwinder;

/* Appends the site of `frame`, and of each caller that can be established. */
Ending unwind(Unwinder *unwinder, Frame frame, GArray *sites);
