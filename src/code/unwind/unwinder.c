#include "code/unwind/unwinder.h"

#include "abi/channel.h"
#include "code/unwind/search.h"

Ending unwind(Unwinder *unwinder, Frame frame, GArray *sites) {
    while (sites->len < MAX_FRAMES) {
        g_array_append_val(sites, frame.site);
        unwinder->last_sp = frame.registers[CPU_SP];
        if (unwinder->sps) g_array_append_val(unwinder->sps, unwinder->last_sp);
        Step step = step_to_caller(unwinder->space, &frame, unwinder->memory);
        if (step.rule.kind != RULE_NONE) {
            if (unwinder->cache)
                rule_cache_put(unwinder->cache, unwinder->generation, frame.site, &step.rule);
            if (step.rule.kind == RULE_OUTERMOST) return STACK_COMPLETE;
        } else if (step.wanted_register && unwinder->hints &&
                   search_for_caller(unwinder, &frame, step.wanted_register, &step.caller)) {
            unwinder->searched = true;
        } else {
            return step.failure;
        }
        frame = step.caller;
    }
    return STACK_TOO_DEEP;
}
