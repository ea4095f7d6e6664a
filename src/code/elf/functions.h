/* Which function an address lies in: by its symbol, its unwind-table entry, or the code itself. */
#pragma once

#include "code/elf/binary.h"

typedef enum { BOUNDS_DECLARED, BOUNDS_INFERRED, BOUNDS_STUB } Bounds;

typedef struct {
    Binary *binary;
    const Code *code;
    Range range;
    Bounds bounds;
    const Symbol *symbol; /* NULL in stripped code */
    char *name;           /* kept by the describer; otherwise NULL */
    GArray *rows;         /* see function_analysed_row */
    GArray *exits;        /* see function_exit_targets */
} Function;

typedef struct FunctionIndex FunctionIndex;

/* `binary` must outlive the index. */
FunctionIndex *function_index_new(Binary *binary);
void function_index_free(FunctionIndex *index);

/* NULL if `address` is not in code. The index owns the result. */
Function *function_index_find(FunctionIndex *index, uint64_t address);

/* What analysis from the function's entry says of `address`; perhaps RULE_NONE. */
RuleRow function_analysed_row(Function *function, uint64_t address);

/* The Targets of function_exits. */
const GArray *function_exit_targets(Function *function);

/* The symbol that a PLT stub leads to, or NULL. */
const char *function_stub_target(const Function *function);

/* For a stub "name@plt"; without a symbol "libm.so.6+0x1f20". The caller frees it. */
char *function_name(const Function *function);
