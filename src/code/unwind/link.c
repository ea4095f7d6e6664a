#include "code/unwind/link.h"

#include "format/format.h"

enum { MAX_TAIL_FUNCTIONS = 64 };

/* A call that leaves the module may be passed on by code that we have not seen. */
static Link link_by_import(const char *name, const Function *callee) {
    const bool is_named =
        name && symbols_include(callee->binary->symbols, callee->range.start, name);
    return is_named ? LINK_CERTAIN : LINK_POSSIBLE;
}

/* Judges one call or jump. A function that it enters, and that may pass control on, joins
 * `reached`. */
static Link link_by_target(Module *module, Target target, const Function *callee,
                           GPtrArray *reached) {
    if (target.pointer)
        return link_by_import(binary_import(module->binary, target.pointer), callee);
    if (!target.address) return LINK_POSSIBLE;
    Function *entered = function_index_find(module->functions, target.address);
    /* Generated code calls directly into other modules. */
    if (!entered) return module->origin.flags & MODULE_IS_GENERATED ? LINK_POSSIBLE : LINK_NONE;
    if (entered == callee) return LINK_CERTAIN;
    if (entered->bounds == BOUNDS_STUB)
        return link_by_import(function_stub_target(entered), callee);
    if (g_ptr_array_find(reached, entered, NULL)) return LINK_NONE;
    if (reached->len == MAX_TAIL_FUNCTIONS) return LINK_POSSIBLE;
    g_ptr_array_add(reached, entered);
    return LINK_NONE;
}

static Link link_by_call(const CodePoint *caller, const Function *callee) {
    const uint64_t address = caller->info->site;
    Target calls[MAX_CALL_READINGS];
    const unsigned count =
        calls_before(binary_code(caller->module->binary, address - 1), address, calls);
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    Link best = LINK_NONE;
    for (unsigned i = 0; i < count; i++) {
        const Link link = link_by_target(caller->module, calls[i], callee, reached);
        best = MAX(best, link);
    }
    for (unsigned i = 0; i < reached->len && best != LINK_CERTAIN; i++) {
        const GArray *exits = function_exit_targets(reached->pdata[i]);
        for (unsigned j = 0; j < exits->len; j++) {
            const Link link =
                link_by_target(caller->module, *AT(exits, Target, j), callee, reached);
            best = MAX(best, link);
        }
    }
    return best;
}

Link link_between(AddressSpace *space, Site caller, const CodePoint *callee) {
    if (!callee->info) return LINK_NONE;
    /* The kernel wrote this one, and it may be anywhere: that is how a wild jump crashes. */
    if (callee->info->is_signal_return) return caller & SITE_INTERRUPTED ? LINK_CERTAIN : LINK_NONE;
    if (caller & SITE_INTERRUPTED || !callee->info->function) return LINK_NONE;
    if (caller == space->coroutine_return) return LINK_POSSIBLE;

    const CodePoint point = address_space_locate(space, caller);
    if (!point.info) return point.is_executable ? LINK_POSSIBLE : LINK_NONE;
    /* Any function may have been redirected to a hook. */
    if (point.info->is_signal_return || callee->is_runtime) return LINK_POSSIBLE;
    if (point.info->is_planted) return LINK_POSSIBLE;
    if (point.info->last_callee != callee->info->function) {
        point.info->last_callee = callee->info->function;
        point.info->last_link = link_by_call(&point, callee->info->function);
    }
    return point.info->last_link;
}

unsigned linked_length(AddressSpace *space, const Site *sites, unsigned count) {
    for (unsigned i = 1; i < count; i++) {
        const CodePoint callee = address_space_locate(space, sites[i - 1]);
        if (link_between(space, sites[i], &callee) == LINK_NONE) return i;
    }
    return count;
}
