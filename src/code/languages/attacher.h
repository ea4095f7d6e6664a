/* The part of a Language that deals with a live process. It is apart from language.h, which the
   model includes, because it fills in the shared memory. */
#pragma once

#include "abi/scripts.h"
#include "code/languages/language.h"

/* A module of the runtime, as a process has loaded it. */
typedef struct RuntimeView RuntimeView;
struct RuntimeView {
    uint64_t (*find)(RuntimeView *view, const char *symbol); /* gives an address, or 0 */
    bool (*read)(RuntimeView *view, uint64_t address, void *bytes, size_t size);
};

typedef enum { ATTACH_NOT_HERE, ATTACH_DONE, ATTACH_REFUSED } Attachment;

struct Attacher {
    /* Fills `setup` from one of the runtime's modules. On refusing, sets *note to what the profile
       will lack. */
    Attachment (*attach)(RuntimeView *view, ScriptSetup *setup, char **note);
    ScriptReader reader; /* of its interpreted frames, or READER_NONE */
};
