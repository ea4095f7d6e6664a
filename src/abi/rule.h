/* An unwind rule says how to get from a frame at one address to its caller. Tables and code
   analysis both produce rules; the signal handler and the recorder both apply them.
   Everything here is async-signal-safe. */
#pragma once

#include "base/cpu.h"

/* The caller's sp before its call: DWARF's canonical frame address. */
enum { BASE_CFA = CPU_REGISTERS };

typedef enum {
    PLACE_UNKNOWN,
    PLACE_VALUE,   /* base + offset */
    PLACE_MEMORY,  /* the word at base + offset */
    PLACE_NOWHERE, /* there is no such value; never part of a Rule */
} PlaceKind;

typedef struct {
    int32_t offset;
    uint16_t kind;
    uint16_t base; /* a register, or BASE_CFA */
} Place;

typedef enum { RULE_NONE, RULE_CALL, RULE_SIGNAL, RULE_OUTERMOST } RuleKind;

/* Has no padding, so rules compare with memcmp. */
typedef struct {
    uint32_t kind;
    int32_t cfa_addend; /* added to `cfa` */
    Place cfa;
    Place return_address;
    Place preserved[CPU_PRESERVED];
} Rule;

/* A code address and how it was reached. A return address belongs to the call before it, which may
   be the last instruction of a function; an interrupted address belongs to itself. */
typedef uint64_t Site;
#define SITE_INTERRUPTED (UINT64_C(1) << 63)

static inline uint64_t site_pc(Site site) {
    return site & ~SITE_INTERRUPTED;
}

static inline uint64_t site_instruction(Site site) {
    return site & SITE_INTERRUPTED ? site_pc(site) : site - 1;
}

typedef struct {
    Site site;
    uint64_t known; /* a bit for each register whose value is known; sp always is */
    uint64_t registers[CPU_REGISTERS];
} Frame;

typedef struct StackMemory StackMemory;
struct StackMemory {
    bool (*read)(StackMemory *self, uint64_t address, uint64_t *word);
};

typedef enum { STEP_DONE, STEP_NEEDS_REGISTER, STEP_UNREADABLE, STEP_INVALID } StepResult;

static inline Place place_value(unsigned base, int32_t offset) {
    return (Place){offset, PLACE_VALUE, (uint16_t)base};
}

static inline Place place_memory(unsigned base, int32_t offset) {
    return (Place){offset, PLACE_MEMORY, (uint16_t)base};
}

/* Applies a RULE_CALL or RULE_SIGNAL. `caller` must not be `frame`. */
StepResult rule_step(const Rule *rule, const Frame *frame, StackMemory *memory, Frame *caller);

/* Fills `frame` from the ucontext_t at `context`. */
StepResult frame_from_context(uint64_t context, StackMemory *memory, Frame *frame);
