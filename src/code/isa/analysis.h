/* What the unwinder learns by reading machine code. Each instruction set implements this in a
   folder of its own, along with cpu.h, kernel.h, calling.h and detour.h. */
#pragma once

#include "abi/detour.h"
#include "abi/rule.h"
#include "code/isa/code.h"

/* Applies from `start` to the next row. */
typedef struct {
    uint64_t start;
    Rule rule;
    /* In an aligned frame, the least and the greatest distance from sp to the caller's; else 0. */
    uint32_t least_depth, greatest_depth;
} RuleRow;

/* Follows `function` from its entry, tracking where the entry sp and each preserved register are
   kept. Returns RuleRows in address order, with RULE_NONE wherever it cannot tell; or no rows, if
   the code contradicts the assumption that it is entered by a call. */
GArray *analyse_from_entry(const Code *code, Range function);

/* Follows the code from `site` to a return, and reads the rule from what the epilogue restores.
   Needs no entry point; `function` only keeps it from running on past a call that never returns. */
Rule analyse_to_return(const Code *code, Range function, Site site);

/* Splits `gap`, which no symbol or table describes, into functions. `starts` holds the sorted
   addresses that are known to begin one. Returns Ranges in address order. */
GArray *discover_functions(const Code *code, Range gap, const GArray *starts);

/* Where a call or jump goes: to an address, through a pointer at a fixed address, or (with both 0)
   to somewhere computed. */
typedef struct {
    uint64_t address;
    uint64_t pointer;
} Target;

enum { MAX_CALL_READINGS = 8 };

/* Every way to read the bytes before `address` as a call. Returns how many there are. */
unsigned calls_before(const Code *code, uint64_t address, Target targets[MAX_CALL_READINGS]);

/* The Targets by which `function` passes control on without a call: tail calls, jumps to a part
   kept elsewhere, and running off its end. */
GArray *function_exits(const Code *code, Range function);

/* The linkage stub around `address`, in the PLT section `table`. */
Range stub_around(Range table, uint64_t entry_size, uint64_t address);
/* The pointer that a stub jumps through, or 0. */
uint64_t stub_pointer(const Code *code, Range stub);
Rule stub_rule(const Code *code, Range stub, uint64_t address);

/* Whether `address` lies in the code through which a signal handler returns. */
bool is_signal_return(const Code *code, uint64_t address);

/* Whether `function` hands out `address`, a piece of itself that it never runs. That is how a
   library of coroutines gives a new stack a return address. */
bool is_planted_return(const Code *code, Range function, uint64_t address);

/* False if the first instructions of `function` cannot safely be moved. */
bool plan_detour(const Code *code, Range function, Detour *detour);

typedef bool CallTest(Target target, void *context);

/* Whether `address` is in a short loop that pauses, calls something that `yields` the CPU, or does
   nothing but read the same memory again. */
bool is_spinning(const Code *code, uint64_t address, CallTest *yields, void *context);

/* NULL for an unknown number. */
const char *syscall_name(long number);
