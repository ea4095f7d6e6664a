/* A binary's unwind tables. */
#pragma once

#include "abi/rule.h"
#include "base/base.h"
#include "code/elf/elf_file.h"

#include <elfutils/libdw.h>

/* The Ranges that .eh_frame describes, in address order. */
GArray *tables_list_functions(Elf *elf, const FileHead *head);

/* RULE_NONE if the table has no entry for `address`, or one that a Rule cannot express. */
Rule tables_find_rule(Dwarf_CFI *table, uint64_t address);
