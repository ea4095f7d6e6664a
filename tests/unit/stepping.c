#include "stepping.h"

#include "code/counting/registers.h"
#include "recorder/loops/burst_counts.h"

#include <fcntl.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { START_SIGNAL = SIGUSR1, STOP_SIGNAL = SIGUSR2, PROGRAM_SIGNAL = SIGURG };
enum { STATUS_FLAGS = 0x8d5, TRAP_FLAG = 0x100, MOST_COUNTERS = 4096 };
/* Where xsave puts things. */
enum { PARTS_SAVED = 512, UPPER_HALVES = 576, SSE_PART = 2, AVX_PART = 4 };
/* One reservation holds the code, then the data and stack, then the view of the copies. */
enum { VIEW_OFFSET = GENERATED_CODE_BYTES + CPU_PAGE, RESERVED_BYTES = 4 << 20 };
enum { BURST_NS = 32000000 }; /* as with --loops exact */

static struct {
    Stage stage;
    LoopTable loops;
    siginfo_t stop_info;
    uint64_t masks[8]; /* for a processor without AVX-512 */

    /* Of the present run. */
    const State *from;
    const CopyPoint *entry;
    GArray *steps;
    Step last;
    sigjmp_buf end;
} self;

static uint8_t *xsave_area(const ucontext_t *context) {
    return (uint8_t *)context->uc_mcontext.fpregs;
}

static void state_to_context(const State *state, ucontext_t *context) {
    Frame frame = {0};
    memcpy(frame.registers, state->registers, sizeof frame.registers);
    cpu_context_set(context, state->pc, &frame);
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = (*flags & ~STATUS_FLAGS) | (greg_t)state->flags | (self.steps ? TRAP_FLAG : 0);
    context->uc_mcontext.fpregs->mxcsr = (uint32_t)state->rounding_and_exceptions;
    const bool has_avx = __builtin_cpu_supports("avx2");
    if (has_avx) xsave_area(context)[PARTS_SAVED] |= SSE_PART | AVX_PART;
    for (size_t i = 0; i < VECTOR_REGISTERS; i++) {
        memcpy(&context->uc_mcontext.fpregs->_xmm[i], state->vectors[i], 16);
        if (has_avx)
            memcpy(xsave_area(context) + UPPER_HALVES + 16 * i, state->vectors[i] + 16, 16);
    }
    memcpy((void *)self.stage.program.data, state->memory, sizeof state->memory);
}

static State state_of_context(const ucontext_t *context) {
    State state = {.flags = context->uc_mcontext.gregs[REG_EFL] & STATUS_FLAGS,
                   .pc = cpu_context_pc(context),
                   .rounding_and_exceptions = context->uc_mcontext.fpregs->mxcsr};
    const Frame frame = cpu_context_frame(context);
    memcpy(state.registers, frame.registers, sizeof frame.registers);
    const bool has_upper =
        __builtin_cpu_supports("avx2") && xsave_area(context)[PARTS_SAVED] & AVX_PART;
    for (size_t i = 0; i < VECTOR_REGISTERS; i++) {
        memcpy(state.vectors[i], &context->uc_mcontext.fpregs->_xmm[i], 16);
        if (has_upper)
            memcpy(state.vectors[i] + 16, xsave_area(context) + UPPER_HALVES + 16 * i, 16);
    }
    memcpy(state.memory, (void *)self.stage.program.data, sizeof state.memory);
    return state;
}

static uint32_t number_of(const CopyPoint *point) {
    return point ? (uint32_t)(point - self.stage.copier.space.points) : 0;
}

/* What the recorder makes of a burst that leaves at `point` with these registers. */
static Tally counted_until(const CopyPoint *point, const uint64_t *registers) {
    static CounterValue values[MOST_COUNTERS];
    const Copier *copier = &self.stage.copier;
    BurstHead head = {.ran_ns = BURST_NS, .entered = number_of(self.entry)};
    head.left = number_of(point);
    for (uint32_t i = 0; i < copier->counters->len; i++) {
        uint64_t value = self.stage.thread->counters[i];
        if (point && point->induction_counter && i == point->induction_counter + 1)
            value += registers[point->induction_register];
        if (value) values[head.count++] = (CounterValue){i, value};
    }
    const Burst burst = burst_from_counters(copier, head, values);
    CodeWork sum = {0};
    for (unsigned i = 0; i < burst.loops->len; i++)
        code_work_add(&sum, &AT(burst.loops, LoopInBurst, i)->counts.work, 1);
    g_array_unref(burst.loops);
    return (Tally){sum.of[COUNT_INSTRUCTIONS], code_work_flops(&sum), code_work_bytes(&sum)};
}

static void note_step(const ucontext_t *context) {
    if (!self.steps) return;
    Step step = {.state = state_of_context(context),
                 .point = copy_point_at(&self.stage.copier.space, cpu_context_pc(context))};
    if (step.point) {
        Frame frame = cpu_context_frame(context);
        step.state.pc = copy_point_recover(step.point, self.stage.thread, &frame);
        memcpy(step.state.registers, frame.registers, sizeof frame.registers);
        step.counted = counted_until(step.point, frame.registers);
    }
    g_array_append_val(self.steps, step);
}

/* In the newest copy that has one, where a jump's target starts a block. */
static const CopyPoint *find_point(const Copier *copier, uint64_t pc, unsigned flag) {
    for (uint32_t i = copier->copy_count; i-- > 0;) {
        const CopiedCode *copy = &copier->space.copies[i];
        const CopyPoint *points = &copier->space.points[copy->first_point];
        for (uint32_t j = 0; j < copy->point_count; j++)
            if (points[j].origin == pc && points[j].flags & flag) return &points[j];
    }
    return NULL;
}

/* The request is that for a hook's stub, which needs no file behind the code. */
static void request_copy(Stage *stage, uint64_t pc) {
    const Generated *program = &stage->program;
    const uint64_t index = (pc - (uint64_t)program->code) / FUNCTION_SPACING;
    g_assert_cmpuint(index, <, GENERATED_FUNCTIONS);
    Copier *copier = &stage->copier;
    copier_answer(copier, &(CopyRequest){.address = pc, .end = program->functions[index].end});
    g_assert_cmpuint(copier->counters->len, <, MOST_COUNTERS);
    static Function functions[GENERATED_FUNCTIONS];
    const Code code = {program->functions[index], (uint8_t *)program->functions[index].start};
    functions[index] = (Function){.range = code.range, .code = &code};
    MadeCopy *made = AT(copier->made, MadeCopy, copier->made->len - 1);
    if (!made->function)
        made->function = loop_table_function(
            &self.loops, &(CodePoint){.info = &(SiteInfo){.function = &functions[index]}});
}

const CopyPoint *stage_entry(Stage *stage, uint64_t pc) {
    if (!find_point(&stage->copier, pc, POINT_IS_ENTRY)) request_copy(stage, pc);
    return find_point(&stage->copier, pc, POINT_IS_ENTRY);
}

static void enter(ucontext_t *context, const CopyPoint *point, const Frame *frame) {
    CopyThread *thread = self.stage.thread;
    memcpy(thread->saved, frame->registers, sizeof thread->saved);
    if (point->induction_counter)
        thread->counters[point->induction_counter] += frame->registers[point->induction_register];
    cpu_context_set(context, self.stage.copier.header->views[0] + point->offset, frame);
}

static void on_stop(ucontext_t *context) {
    Copier *copier = &self.stage.copier;
    const CopyPoint *point = copy_point_at(&copier->space, cpu_context_pc(context));
    g_assert_true(point && point->flags & POINT_STOPPING);
    note_step(context);
    Frame frame = cpu_context_frame(context);
    const uint64_t pc = copy_point_recover(point, self.stage.thread, &frame);
    if (point->origin == STOP_NOT_COPIED) request_copy(&self.stage, pc);
    const CopyPoint *way_on =
        find_point(copier, pc, point->origin == STOP_SYSCALL ? POINT_AT_SYSCALL : POINT_IS_ENTRY);
    if (way_on)
        enter(context, way_on, &frame);
    else
        cpu_context_set(context, pc, &frame);
}

/* Ends the run at ud2. Anything else is AVX-512: moves of masks are done, and the rest skipped. */
static void on_illegal(ucontext_t *context) {
    const uint64_t pc = cpu_context_pc(context);
    Instruction instruction;
    g_assert_true(decode(&(Code){{pc, pc + 15}, (uint8_t *)pc}, pc, &instruction));
    const ZydisMnemonic mnemonic = instruction.info.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_UD2) {
        self.last = (Step){state_of_context(context), NULL, {0}};
        if (self.entry) self.last.counted = counted_until(NULL, NULL);
        siglongjmp(self.end, 1);
    }
    Frame frame = cpu_context_frame(context);
    const ZydisDecodedOperand *operands = instruction.operands;
    if (mnemonic != ZYDIS_MNEMONIC_KMOVW && mnemonic != ZYDIS_MNEMONIC_KMOVQ)
        g_assert_true(instruction.info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX);
    else if (operand_register(&operands[0]) == NO_REGISTER)
        self.masks[operands[0].reg.value - ZYDIS_REGISTER_K0] =
            frame.registers[operand_register(&operands[1])];
    else
        frame.registers[operand_register(&operands[0])] =
            self.masks[operands[1].reg.value - ZYDIS_REGISTER_K0] &
            (mnemonic == ZYDIS_MNEMONIC_KMOVW ? UINT16_MAX : UINT64_MAX);
    cpu_context_set(context, instruction.next, &frame);
}

/* No trap follows a system call, but the program's own signal comes just there. */
static void on_signal(int number, siginfo_t *info, void *context) {
    (void)info;
    if (number == START_SIGNAL) {
        state_to_context(self.from, context);
        const Frame frame = cpu_context_frame(context);
        if (self.entry) enter(context, self.entry, &frame);
    }
    if (number == STOP_SIGNAL) on_stop(context);
    if (number == SIGILL) on_illegal(context);
    note_step(context);
}

Step stage_run(Stage *stage, const State *from, const CopyPoint *entry, GArray *steps) {
    self.from = from;
    self.entry = entry;
    self.steps = steps;
    memset(stage->thread->counters, 0, stage->copier.counters->len * sizeof(uint64_t));
    if (!sigsetjmp(self.end, true)) (void)raise(START_SIGNAL);
    return self.last;
}

static void catch_signals(void) {
    static uint8_t stack[1 << 20];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int numbers[] = {START_SIGNAL, STOP_SIGNAL, PROGRAM_SIGNAL, SIGTRAP, SIGILL};
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) sigaction(numbers[i], &action, NULL);
}

static void start_copier(Stage *stage) {
    const CopySpace offsets = copy_space_at(NULL, false);
    const int file = memfd_create("copies", 0);
    g_assert_true(ftruncate(file, (off_t)offsets.bytes) == 0);
    CopyHeader *header = mmap(NULL, offsets.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    header->address = (uint64_t)header;
    header->views[header->view_count++] =
        (uint64_t)mmap(stage->program.code + VIEW_OFFSET, offsets.code_bytes, PROT_READ | PROT_EXEC,
                       MAP_SHARED | MAP_FIXED, file, (off_t)offsets.code);
    close(file);
    self.loops = loop_table_new(NULL, NULL);
    stage->copier = copier_new(header, false, NULL, &self.loops, open("/proc/self/mem", O_RDONLY));

    const size_t bytes = sizeof(CopyThread) + MOST_COUNTERS * sizeof(uint64_t);
    stage->thread = memset(aligned_alloc(_Alignof(CopyThread), bytes), 0, bytes);
    copy_thread_init(stage->thread);
    self.stop_info = (siginfo_t){.si_signo = STOP_SIGNAL, .si_code = SI_QUEUE};
    stage->thread->pid = (uint64_t)getpid();
    stage->thread->tid = (uint64_t)gettid();
    stage->thread->signal = STOP_SIGNAL;
    stage->thread->info = &self.stop_info;
    g_assert_true(cpu_set_copy_thread(stage->thread));
}

static State random_state(const Generated *program, GRand *random) {
    enum { USUAL_MXCSR = 0x1f80 };
    State state;
    for (size_t i = 0; i < sizeof state; i++) ((uint8_t *)&state)[i] = (uint8_t)g_rand_int(random);
    state.flags &= STATUS_FLAGS;
    state.pc = program->functions[0].start;
    state.registers[R15] = program->data;
    state.registers[RSP] = program->data + sizeof state.memory;
    state.rounding_and_exceptions = USUAL_MXCSR;
    return state;
}

Stage *stage_new(uint32_t seed, bool has_avx512) {
    Stage *stage = &self.stage;
    uint8_t *code = mmap(NULL, RESERVED_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    g_assert_true(code != MAP_FAILED);
    stage->program = (Generated){.code = code,
                                 .data = (uint64_t)code + GENERATED_CODE_BYTES,
                                 .signal = PROGRAM_SIGNAL,
                                 .has_avx512 = has_avx512};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    generate_program(&stage->program, random);
    stage->first = random_state(&stage->program, random);
    start_copier(stage);
    stage->thread->is_checked_syscall[SYS_tkill] = g_rand_boolean(random);
    catch_signals();
    return stage;
}

void stage_free(Stage *stage) {
    cpu_set_copy_thread(NULL);
    free(stage->thread);
    close(stage->copier.memory_fd);
    CopyHeader *header = stage->copier.header;
    copier_clear(&stage->copier);
    munmap(header, copy_space_at(NULL, false).bytes);
    loop_table_clear(&self.loops);
    munmap(stage->program.code, RESERVED_BYTES);
    g_hash_table_unref(stage->program.work);
}
