#include "inprocess/hooks/thread_calls.h"

#include "inprocess/sampler/sampler.h"

enum { MAX_DESKS = 4096, NEARBY_STACK_BYTES = 16384, DEEPEST_STACK_BYTES = 64 << 20 };

static Desk desks[MAX_DESKS];
static _Atomic uint32_t desk_count;
__thread Desk *own_desk;

uint32_t all_desks(Desk **first) {
    *first = desks;
    return desk_count;
}

Desk *claim_desk(void) {
    const uint32_t tid = (uint32_t)KERNEL_CALL(SYS_gettid);
    for (uint32_t i = 0; i < MAX_DESKS; i++) {
        uint32_t nobody = 0;
        if (desks[i].tid || !atomic_compare_exchange_strong(&desks[i].tid, &nobody, tid)) continue;
        for (uint32_t count = desk_count;
             count <= i && !atomic_compare_exchange_weak(&desk_count, &count, i + 1);)
            continue;
        desks[i].random = cpu_ticks() | 1;
        desks[i].regions = ledger_thread;
        return own_desk = &desks[i];
    }
    runtime.channel->operations.calls_missed++;
    return NULL;
}

static void forget_counters(Desk *desk) {
    if (desk->index) KERNEL_CALL(SYS_munmap, desk->index, COUNTER_INDEX_BYTES);
    desk->index = NULL;
    desk->counter_count = 0;
    for (unsigned i = 0; i < MEMOS; i++) desk->memos[i].hook = NULL;
}

static void release_desk(Desk *desk) {
    forget_counters(desk);
    desk->is_probing = false;
    desk->busy_with = NULL;
    desk->stack_bytes = 0;
    desk->stack_ends_there = false;
    desk->regions = NULL;
    desk->depth = 0;
    desk->tid = 0;
}

void calls_leave_thread(void) {
    Desk *desk = own_desk;
    own_desk = NULL;
    if (desk) release_desk(desk);
}

void calls_note_regions(void) {
    if (own_desk) own_desk->regions = ledger_thread;
}

void calls_restart_in_child(void) {
    own_desk = NULL;
    for (uint32_t i = 0; i < desk_count; i++) release_desk(&desks[i]);
}

/* The thread's own stack stays mapped, so each of its pages is asked about only once. */
static bool is_on_own_stack(Desk *desk, uint64_t address) {
    const uint64_t top = sampler_stack_top();
    if (top - address > DEEPEST_STACK_BYTES) return false;
    while (top - address > desk->stack_bytes && !desk->stack_ends_there) {
        const uint64_t page = (top - desk->stack_bytes - 1) & -(uint64_t)CPU_PAGE;
        desk->stack_ends_there = !is_readable(page);
        if (!desk->stack_ends_there) desk->stack_bytes = top - page;
    }
    return top - address <= desk->stack_bytes;
}

/* A frame far above may be on a coroutine's stack, which may have been freed. */
static bool can_read_frame(Desk *desk, const HookFrame *frame, uint64_t sp) {
    const uint64_t low = hook_return_slot(frame);
    const uint64_t high = (uint64_t)&frame->return_address;
    if (low - sp < NEARBY_STACK_BYTES) return can_read(desk, low, 1) && can_read(desk, high, 1);
    return is_on_own_stack(desk, low) || (is_readable(low) && is_readable(high));
}

void drop_abandoned_calls(Desk *desk, uint64_t sp) {
    for (uint32_t depth = depth_of(desk); depth; set_depth(desk, --depth)) {
        const Call *call = &desk->calls[depth - 1];
        const uint64_t slot = hook_return_slot(call->frame);
        if (slot >= sp && can_read_frame(desk, call->frame, sp) &&
            *(const uint64_t *)slot == (uint64_t)hook_returned &&
            call->frame->return_address == call->return_address)
            return;
    }
}
