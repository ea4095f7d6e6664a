#include "code/elf/lambdas.h"

#include <dwarf.h>
#include <string.h>

enum { DEEPEST_NESTING = 64, MOST_TYPES = 256 };

bool is_lambda_type(Dwarf_Die *die) {
    const int tag = dwarf_tag(die);
    if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) || dwarf_diename(die))
        return false;
    Dwarf_Die member;
    for (int ended = dwarf_child(die, &member); !ended; ended = dwarf_siblingof(&member, &member)) {
        const char *name = dwarf_diename(&member);
        if (name && (g_str_has_prefix(name, "operator()") || strstr(name, "<lambda>"))) return true;
    }
    return false;
}

static uint64_t position_of(Dwarf_Die *die) {
    int line = 0;
    int column = 0;
    dwarf_decl_line(die, &line);
    dwarf_decl_column(die, &column);
    return (uint64_t)line << 32 | (uint32_t)column;
}

/* The lambdas of one macro share a position. */
static bool is_before(Dwarf_Die *a, Dwarf_Die *b) {
    return position_of(a) != position_of(b) ? position_of(a) < position_of(b)
                                            : dwarf_dieoffset(a) < dwarf_dieoffset(b);
}

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_NESTING deep
static unsigned count_before(Dwarf_Die *lambda, Dwarf_Die *scope, unsigned depth) {
    unsigned count = 0;
    Dwarf_Die child;
    for (int ended = dwarf_child(scope, &child); !ended; ended = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < DEEPEST_NESTING)
            count += count_before(lambda, &child, depth + 1);
        else
            count += is_lambda_type(&child) && is_before(&child, lambda);
    return count;
}

unsigned lambda_number(Dwarf_Die *lambda, Dwarf_Die *scope) {
    return count_before(lambda, scope, 0) + 1;
}

static bool only_qualifies(int tag) {
    return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_typedef ||
           tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

static void add_argument(Dwarf_Die type, GArray *types) {
    Dwarf_Attribute link;
    unsigned depth = 0;
    do {
        if (depth++ == DEEPEST_NESTING ||
            !dwarf_formref_die(dwarf_attr_integrate(&type, DW_AT_type, &link), &type))
            return;
    } while (only_qualifies(dwarf_tag(&type)));
    for (unsigned i = 0; i < types->len; i++)
        if (AT(types, Dwarf_Die, i)->addr == type.addr) return;
    if (types->len < MOST_TYPES) g_array_append_val(types, type);
}

void lambda_add_arguments(Dwarf_Die *instance, GArray *types) {
    const char *name = dwarf_diename(instance);
    if (!name || !strstr(name, "<lambda(")) return;
    Dwarf_Die child;
    Dwarf_Die packed;
    for (int ended = dwarf_child(instance, &child); !ended;
         ended = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter) add_argument(child, types);
        if (dwarf_tag(&child) != DW_TAG_GNU_template_parameter_pack) continue;
        for (int done = dwarf_child(&child, &packed); !done;
             done = dwarf_siblingof(&packed, &packed))
            add_argument(packed, types);
    }
}
