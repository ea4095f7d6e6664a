#include "inprocess/hooks/hooks.h"

#include "inprocess/families/arguments.h"
#include "inprocess/families/fft_plans.h"
#include "inprocess/guards/guards.h"
#include "inprocess/memory/nearby.h"
#include "inprocess/memory/patching.h"
#include "inprocess/sampler/connection.h"

#include <errno.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/mman.h>

#pragma GCC diagnostic error "-Wswitch" /* see handlers_of */

enum { MAX_MODULES = 8192, PATIENCE_S = 5 };

_Atomic bool main_has_started;
static Library *_Atomic libraries;

/* In the order of the linker's list, which only appends and removes. */
static struct {
    const void *dynamic;
    uint64_t load_bias;
} seen[MAX_MODULES];
static uint32_t seen_count;

const Library *hooks_library_at(uint64_t address) {
    const Library *library = libraries;
    while (library && (address < library->start || address >= library->end))
        library = library->next;
    return library;
}

void hooks_translate(Frame *frame) {
    for (const Library *library = libraries; library; library = library->next) {
        const uint64_t index = (site_pc(frame->site) - (uint64_t)library->stubs) / sizeof(Stub);
        if (index >= library->hook_count) continue;
        const HookPlan *plan = &library->hooks[index].plan;
        stub_translate(&library->stubs[index], &plan->detour, plan->address, frame);
        return;
    }
}

uint64_t hooks_stub_end(uint64_t address) {
    for (const Library *library = libraries; library; library = library->next) {
        const uint64_t index = (address - (uint64_t)library->stubs) / sizeof(Stub);
        if (index < library->hook_count) return (uint64_t)&library->stubs[index].hook;
    }
    return 0;
}

/* A debugger's breakpoint, or another tool's hook, makes the code differ from the file's. */
static bool is_as_planned(const PlannedModule *module, const HookPlan *plan) {
    if (plan->routine >= routine_count || plan->address < module->start ||
        plan->address + DETOUR_JUMP_BYTES > module->end)
        return false;
    for (unsigned i = 0; i < DETOUR_JUMP_BYTES; i++)
        if (((const uint8_t *)plan->address)[i] != plan->detour.replaced[i]) return false;
    return true;
}

typedef uint8_t Jump[DETOUR_JUMP_BYTES];

/* Returns how many entries it changed. */
static uint32_t redirect(const Library *library, Jump *jumps) {
    const long memory = patching_begin();
    uint32_t written = 0;
    for (uint32_t i = 0; i < library->hook_count; i++)
        written += patch_code(memory, library->hooks[i].plan.address, jumps[i], sizeof *jumps);
    patching_end(memory);
    return written;
}

static void on_loader_change(ThreadCalls *thread, const HookFrame *frame, Call *call) {
    (void)thread, (void)frame, (void)call;
    hooks_update();
}

static void on_main(ThreadCalls *thread, const HookFrame *frame, Call *call) {
    (void)thread, (void)frame, (void)call;
    main_has_started = true;
}

static void on_io_uring(ThreadCalls *thread, const HookFrame *frame, Call *call) {
    (void)thread, (void)frame, (void)call;
    guard_io_uring();
}

/* With no default, so that the compiler names any family that is left out. */
static FamilyHandlers handlers_of(Family family) {
    switch (family) {
    case FAMILY_LEVEL1:
    case FAMILY_LEVEL2:
    case FAMILY_LEVEL3:
    case FAMILY_LAPACK:
        return (FamilyHandlers){.on_entry = linear_algebra_on_entry};
    case FAMILY_FFT_PLAN:
        return (FamilyHandlers){fft_plan_on_entry, fft_plan_on_return};
    case FAMILY_FFT:
        return (FamilyHandlers){.on_entry = fft_execute_on_entry};
    case FAMILY_FFT_DESTROY:
        return (FamilyHandlers){.on_entry = fft_destroy_on_entry};
    case FAMILY_LOADER:
        return (FamilyHandlers){.on_entry = on_loader_change};
    case FAMILY_MAIN:
        return (FamilyHandlers){.on_entry = on_main};
    case FAMILY_IO_URING:
        return (FamilyHandlers){.on_entry = on_io_uring};
    case FAMILY_FORK:
    case FAMILY_COUNT:
        break;
    }
    return (FamilyHandlers){0};
}

static int32_t count_stack_words(const Library *library, RoutineId routine) {
    enum { NAMESAKE_WORDS = 64 };
    const FamilyInfo *family = family_of(routine);
    if (family->flags & FAMILY_MAY_BE_VARIADIC && routines[routine].arguments[0])
        return STACK_WORDS_BY_COUNT;
    const bool may_be_namesake =
        family->flags & FAMILY_HAS_NAMESAKES && (library->is_program || !library->is_real_blas);
    return may_be_namesake ? NAMESAKE_WORDS : family->stack_words;
}

static Hook make_hook(Library *library, const HookPlan *plan, const Stub *stub) {
    const Routine *routine = &routines[plan->routine];
    return (Hook){.routine = routine,
                  .family = family_of(plan->routine),
                  .handlers = handlers_of(routine->family),
                  .stack_words = count_stack_words(library, plan->routine),
                  .moved_code = (uint64_t)stub->moved,
                  .library = library,
                  .plan = *plan};
}

/* A BLAS library would itself crash on a bad pointer. A routine elsewhere may only share a name,
   and all that is sure to stay mapped is the program's own data, which ends where its heap starts.
 */
static void find_lasting_memory(Library *library) {
    const uint64_t heap = library->is_program ? (uint64_t)KERNEL_CALL(SYS_brk, 0) : 0;
    if (heap > library->start) {
        library->lasting_start = library->start;
        library->lasting_bytes = heap - library->start;
    } else if (library->is_real_blas && !library->is_program) {
        library->lasting_bytes = UINT64_MAX;
    }
}

/* Returns how many hooks it installed. */
static uint32_t install(const PlannedModule *module, uint64_t load_bias, const HookPlan *plans) {
    const size_t stub_bytes = module->plan_count * sizeof(Stub);
    Library *library =
        map_private(sizeof *library + module->plan_count * (sizeof(Hook) + sizeof(Jump)));
    Stub *stubs = library ? map_near(module->start, module->end, stub_bytes) : NULL;
    if (!stubs) return 0;
    *library = (Library){.next = libraries,
                         .start = module->start,
                         .end = module->end,
                         .load_bias = load_bias,
                         .is_program = module->is_program,
                         .is_real_blas = module->is_real_blas,
                         .stubs = stubs};
    find_lasting_memory(library);
    Jump *jumps = (Jump *)(library->hooks + module->plan_count);
    for (const HookPlan *plan = plans; plan < plans + module->plan_count; plan++) {
        const uint32_t i = library->hook_count;
        if (!is_as_planned(module, plan) ||
            (detour_has_call(&plan->detour) && cpu_has_shadow_stack()) ||
            !stub_build(&stubs[i], &plan->detour, plan->address, &library->hooks[i], jumps[i]))
            continue;
        library->hooks[i] = make_hook(library, plan, &stubs[i]);
        library->families |= 1U << routines[plan->routine].family;
        library->hook_count++;
    }
    if (KERNEL_CALL(SYS_mprotect, stubs, stub_bytes, PROT_READ | PROT_EXEC) < 0) return 0;
    libraries = library;
    return redirect(library, jumps);
}

/* Once the recorder has kept us waiting, we wait again only after it has caught up. */
static const HookAnswer *ask(HookRequest *request) {
    static uint32_t ticket;
    static pid_t asked_in;
    HookAnswer *answer = &runtime.channel->operations.answer;
    if (asked_in != runtime.pid) ticket = 0;
    asked_in = runtime.pid;
    if (answer->ticket != ticket) return NULL;

    const uint64_t mask = block_signals();
    connection_send_maps();
    request->ticket = ticket + 1;
    request->time_ns = recorder_time_ns();
    const bool is_sent = send_message(MESSAGE_HOOK_REQUEST, request, sizeof *request);
    restore_signals(mask);
    if (!is_sent) return NULL;
    ticket++;
    if (runtime.recorder_pid > 0 &&
        KERNEL_CALL(SYS_kill, runtime.recorder_pid, DOORBELL_SIGNAL) == -ESRCH)
        return NULL;
    const struct timespec deadline = {(time_t)(clock_ns(CLOCK_MONOTONIC) / 1000000000) + PATIENCE_S,
                                      0};
    while (answer->ticket != ticket && !runtime.channel->closed)
        if (KERNEL_CALL(SYS_futex, &answer->ticket, FUTEX_WAIT_BITSET, ticket - 1, &deadline, NULL,
                        FUTEX_BITSET_MATCH_ANY) == -ETIMEDOUT)
            return NULL;
    return answer->ticket == ticket && answer->module_count > 0 ? answer : NULL;
}

static void hook_modules(uint32_t first) {
    Operations *operations = &runtime.channel->operations;
    while (first < seen_count) {
        HookRequest request = {.tid = (uint32_t)KERNEL_CALL(SYS_gettid)};
        for (; request.count < MAX_ASKED_MODULES && first + request.count < seen_count;
             request.count++)
            request.load_biases[request.count] = seen[first + request.count].load_bias;
        const HookAnswer *answer = ask(&request);
        if (!answer) {
            operations->modules_unanswered += seen_count - first;
            return;
        }
        const HookPlan *plans = answer->plans;
        for (uint32_t i = 0; i < answer->module_count; i++, first++) {
            const PlannedModule *module = &answer->modules[i];
            if (module->plan_count)
                operations->hooks_refused +=
                    module->plan_count - install(module, seen[first].load_bias, plans);
            plans += module->plan_count;
        }
    }
}

static void forget_module(uint64_t load_bias) {
    for (Library *library = libraries; library; library = library->next) {
        if (library->load_bias != load_bias || !library->end) continue;
        const size_t stub_bytes = library->hook_count * sizeof(Stub);
        library->end = library->hook_count = 0;
        unmap(library->stubs, stub_bytes);
        const uint64_t hooks = ((uint64_t)library->hooks + CPU_PAGE) & -(uint64_t)CPU_PAGE;
        const uint64_t end = (uint64_t)(library->hooks + stub_bytes / sizeof(Stub));
        if (end > hooks) unmap((void *)hooks, end - hooks);
    }
}

void hooks_update(void) {
    if (_r_debug.r_state != RT_CONSISTENT) return;
    /* A static program at a fixed address has no list before its first dlopen. */
    static const struct link_map program;
    const struct link_map *module = _r_debug.r_map ? _r_debug.r_map : &program;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < seen_count; i++) {
        if (module && module->l_ld == seen[i].dynamic && module->l_addr == seen[i].load_bias) {
            seen[kept++] = seen[i];
            module = module->l_next;
        } else {
            forget_module(seen[i].load_bias);
        }
    }
    for (seen_count = kept; module && seen_count < MAX_MODULES;
         module = module->l_next, seen_count++) {
        seen[seen_count].dynamic = module->l_ld;
        seen[seen_count].load_bias = module->l_addr;
    }
    if (runtime_is_recording()) hook_modules(kept);
}
