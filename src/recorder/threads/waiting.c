#include "recorder/threads/waiting.h"

#include <string.h>

enum { DEEPEST_HELPER = 4 };

static bool is_yield(const char *name) {
    return g_strcmp0(name, "sched_yield") == 0;
}

static bool call_yields(Target target, void *context) {
    Module *module = context;
    const Function *stub =
        target.address ? function_index_find(module->functions, target.address) : NULL;
    return is_yield(stub ? function_stub_target(stub)
                         : binary_import(module->binary, target.pointer));
}

static bool site_waits(const CodePoint *point) {
    SiteInfo *info = point->info;
    const Function *function = info->function;
    if (!info->is_judged && function) {
        info->waits =
            symbols_include(function->binary->symbols, function->range.start, "sched_yield") ||
            is_yield(function_stub_target(function)) ||
            is_spinning(function->code, site_pc(info->site), call_yields, point->module);
    }
    info->is_judged = true;
    return info->waits;
}

static bool is_vdso(const Module *module) {
    return strcmp(module->path, "[vdso]") == 0;
}

/* All that an OpenMP library does by itself is wait and hand out work. */
bool is_waiting(AddressSpace *space, const GArray *sites) {
    for (unsigned i = 0; i < MIN(sites->len, DEEPEST_HELPER); i++) {
        const CodePoint point = address_space_locate(space, *AT(sites, Site, i));
        if (!point.info) return false;
        /* Reading the clock has a retry loop with a pause in it, which hardly ever turns. */
        if (i == 0 && !is_vdso(point.module) && site_waits(&point)) return true;
        if (is_vdso(point.module) || strstr(point.module->path, "/libc.so.")) continue;
        return module_entry_points(point.module)->families == 1U << FAMILY_FORK;
    }
    return false;
}
