/* C++ lambdas in DWARF. Their types have no names, and GCC gives no linkage name to one that is
   local to a file, nor to a template's instance for it. So all of a function's lambdas read alike.
 */
#pragma once

#include "base/base.h"

#include <elfutils/libdw.h>

bool is_lambda_type(Dwarf_Die *die);

/* Counts from 1, in the order of the source. `scope` is the function, class, namespace or unit
   around it. */
unsigned lambda_number(Dwarf_Die *lambda, Dwarf_Die *scope);

/* Appends the types among a template instance's arguments to `types`, but for those it has already.
   It passes over an instance whose name shows no lambda. */
void lambda_add_arguments(Dwarf_Die *instance, GArray *types);
