/* Single-steps a program, keeps a shadow stack from the calls that it executes, and unwinds at each
   distinct address: once with every register, as for a running thread, and once with only sp, as
   for a blocked one. The first must always give the shadow stack. The second may give up early,
   but must never name a wrong caller.

   usage: against_truth PROGRAM ARGUMENT...

   The program brackets the part to step through with two SIGSTOPs. */
#include "abi/calling.h"
#include "code/isa/decode.h"
#include "code/unwind/search.h"
#include "code/unwind/stack_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PRINTED = 10, LONGEST_INSTRUCTION = 15 };

typedef struct {
    Site site;
    uint64_t sp; /* the frame is back on top once sp is this high */
} Caller;

typedef struct {
    pid_t pid;
    int memory_fd;
    AddressSpace *space;
    GArray *shadow;      /* Callers, outermost first */
    GHashTable *next_of; /* address seen -> where it returns to, if it is a call */
    uint64_t steps, without_table, wrong, unfinished, blocked_wrong, blocked_unfinished;
} Tracer;

static void load_maps(void *context) {
    Tracer *tracer = context;
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", tracer->pid);
    g_autofree char *text = NULL;
    gsize size = 0;
    if (g_file_get_contents(path, &text, &size, NULL))
        address_space_load(tracer->space, text, size);
}

static Frame read_frame(const Tracer *tracer) {
    struct user_regs_struct r;
    ptrace(PTRACE_GETREGS, tracer->pid, NULL, &r);
    return (Frame){r.rip | SITE_INTERRUPTED,
                   (1U << CPU_REGISTERS) - 1,
                   {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                    r.r11, r.r12, r.r13, r.r14, r.r15}};
}

/* Returns the signal that stopped it, or 0 if it ended. */
static int resume(const Tracer *tracer, enum __ptrace_request how, int signal) {
    int status = 0;
    ptrace(how, tracer->pid, NULL, (void *)(long)signal);
    waitpid(tracer->pid, &status, 0);
    return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static Ending unwind_here(Tracer *tracer, const Frame *frame, GArray *sites) {
    RemoteStack stack;
    remote_stack_open(&stack, tracer->memory_fd, frame->registers[CPU_SP]);
    g_autoptr(GHashTable) hints = search_hints_new();
    Unwinder unwinder = {.space = tracer->space, .memory = &stack.memory, .hints = hints};
    tracer->space->may_refresh = true;
    return unwind(&unwinder, *frame, sites);
}

static void print_failure(Tracer *tracer, const char *what, Site site, unsigned depth) {
    static unsigned printed;
    const CodePoint point = address_space_locate(tracer->space, site);
    g_autofree char *name =
        point.info && point.info->function ? function_name(point.info->function) : NULL;
    if (printed++ < MOST_PRINTED)
        printf("%s above frame %u: %s at 0x%" PRIx64 "\n", what, depth, name ? name : "?",
               site_pc(point.info ? point.info->site : site));
}

static void check(Tracer *tracer, Frame frame, bool as_blocked) {
    if (as_blocked) frame.known = 1U << CPU_SP;
    g_autoptr(GArray) sites = ARRAY_OF(Site);
    const Ending ending = unwind_here(tracer, &frame, sites);
    const GArray *shadow = tracer->shadow;
    unsigned right = 1;
    while (right < sites->len && right <= shadow->len &&
           *AT(sites, Site, right) == AT(shadow, Caller, shadow->len - right)->site)
        right++;
    if (right < sites->len || (ending == STACK_COMPLETE && right != shadow->len + 1)) {
        ++*(as_blocked ? &tracer->blocked_wrong : &tracer->wrong);
        print_failure(tracer, as_blocked ? "wrong caller, with only sp," : "wrong caller",
                      *AT(sites, Site, right - 1), right - 1);
    } else if (ending != STACK_COMPLETE) {
        ++*(as_blocked ? &tracer->blocked_unfinished : &tracer->unfinished);
        if (!as_blocked) print_failure(tracer, "no caller", *AT(sites, Site, right - 1), right - 1);
    }
}

/* Checks a new address. Returns where it returns to if it is a call, else 0. */
static uint64_t visit(Tracer *tracer, const Frame *frame) {
    const uint64_t pc = site_pc(frame->site);
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(tracer->next_of, KEY(pc), NULL, &known))
        return (uintptr_t)known;
    check(tracer, *frame, false);
    check(tracer, *frame, true);
    SiteInfo *info = address_space_locate(tracer->space, frame->site).info;
    tracer->without_table += info && site_rule(info, FROM_TABLE)->kind == RULE_NONE;

    uint8_t bytes[LONGEST_INSTRUCTION];
    const ssize_t size = pread(tracer->memory_fd, bytes, sizeof bytes, (off_t)pc);
    Instruction instruction;
    decode_flow(&(Code){{pc, pc + (uint64_t)MAX(size, 0)}, bytes}, pc, &instruction);
    const uint64_t next = instruction.flow == FLOW_CALL ? instruction.next : 0;
    g_hash_table_insert(tracer->next_of, KEY(pc), KEY(next));
    return next;
}

static void push_caller(Tracer *tracer, Site site, uint64_t sp) {
    const Caller caller = {site, sp};
    g_array_append_val(tracer->shadow, caller);
}

/* The frames that exist before the stepping starts have to come from the unwinder. */
static bool start_shadow(Tracer *tracer) {
    Frame frame = read_frame(tracer);
    RemoteStack stack;
    remote_stack_open(&stack, tracer->memory_fd, frame.registers[CPU_SP]);
    for (;;) {
        const Step step = step_to_caller(tracer->space, &frame, &stack.memory);
        if (step.rule.kind != RULE_CALL) return step.rule.kind == RULE_OUTERMOST;
        frame = step.caller;
        const Caller caller = {frame.site, frame.registers[CPU_SP]};
        g_array_prepend_val(tracer->shadow, caller);
    }
}

static void enter_handler(Tracer *tracer, int signal) {
    const Frame interrupted = read_frame(tracer);
    push_caller(tracer, interrupted.site, interrupted.registers[CPU_SP]);
    resume(tracer, PTRACE_SINGLESTEP, signal);
    const uint64_t sp = read_frame(tracer).registers[CPU_SP];
    push_caller(tracer, (Site)ptrace(PTRACE_PEEKDATA, tracer->pid, sp, NULL), sp - CPU_RETURN_SLOT);
}

static bool step_through(Tracer *tracer) {
    GArray *shadow = tracer->shadow;
    for (;; tracer->steps++) {
        const Frame frame = read_frame(tracer);
        const uint64_t sp = frame.registers[CPU_SP];
        while (shadow->len && AT(shadow, Caller, shadow->len - 1)->sp <= sp)
            g_array_set_size(shadow, shadow->len - 1);
        const uint64_t returns_to = visit(tracer, &frame);
        const int signal = resume(tracer, PTRACE_SINGLESTEP, 0);
        if (signal == SIGUSR1)
            enter_handler(tracer, signal);
        else if (signal != SIGTRAP)
            return signal == SIGSTOP;
        else if (returns_to)
            push_caller(tracer, returns_to, sp);
    }
}

static int trace(Tracer *tracer) {
    int status = 0;
    waitpid(tracer->pid, &status, 0);
    if (!WIFSTOPPED(status)) return WEXITSTATUS(status);
    const int signal = resume(tracer, PTRACE_CONT, 0);
    if (signal != SIGSTOP) {
        printf("the program did not reach its first stop (signal %d)\n", signal);
        return 1;
    }
    g_autofree char *memory = g_strdup_printf("/proc/%d/mem", tracer->pid);
    tracer->memory_fd = open(memory, O_RDONLY | O_CLOEXEC);
    load_maps(tracer);
    if (!start_shadow(tracer) || !step_through(tracer)) {
        puts("the program did not run from one stop to the next");
        return 1;
    }
    const unsigned addresses = g_hash_table_size(tracer->next_of);
    printf("%" PRIu64 " steps, %u addresses, %" PRIu64 " without a table: %" PRIu64
           " wrong, %" PRIu64 " unfinished; with only sp: %" PRIu64 " wrong, %" PRIu64
           " unfinished\n",
           tracer->steps, addresses, tracer->without_table, tracer->wrong, tracer->unfinished,
           tracer->blocked_wrong, tracer->blocked_unfinished);
    return addresses < 200 || tracer->wrong || tracer->unfinished || tracer->blocked_wrong;
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    const pid_t pid = fork();
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) _exit(1);
        execv(argv[1], argv + 1);
        _exit(1);
    }
    ModuleStore *store = module_store_new();
    g_autoptr(GArray) shadow = ARRAY_OF(Caller);
    g_autoptr(GHashTable) next_of = number_table_new(NULL);
    Tracer tracer = {
        .pid = pid, .space = address_space_new(store), .shadow = shadow, .next_of = next_of};
    tracer.space->refresh = load_maps;
    tracer.space->context = &tracer;
    const int result = trace(&tracer);
    kill(pid, SIGKILL);
    address_space_free(tracer.space);
    module_store_free(store);
    return result;
}
