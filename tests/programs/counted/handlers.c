/* What signal handlers find. */
#include "kernel.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fenv.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* sigset */

enum { MOST_FRAMES = 64, FAULTS = 2000, PAGE = 4096 };

static atomic_long handled;

static greg_t *registers_of(void *context) {
    return ((ucontext_t *)context)->uc_mcontext.gregs;
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGUSR2);
    CHECK(sigaction(number, &action, NULL) == 0);
}

/* Faults. Each instruction at a label is four bytes long. */

extern const char at_load[], at_divide[], at_illegal[];
static const char *guard;

KEEP static long load(const char *address) {
    long value = 0;
    __asm__ volatile("at_load: movq 8(%1), %0" : "=a"(value) : "D"(address));
    return value;
}

KEEP static long divide(void) {
    long value = 0;
    __asm__ volatile("cvtsi2sd %1, %%xmm0; pxor %%xmm1, %%xmm1; at_divide: divsd %%xmm1, %%xmm0"
                     : "+a"(value)
                     : "r"(1L)
                     : "xmm0", "xmm1");
    return value;
}

KEEP static long illegal(void) {
    long value = 0;
    __asm__ volatile("at_illegal: ud2; ud2" : "+a"(value));
    return value;
}

/* Each signal's backtraces are all the same, and the first is printed. */
static struct {
    void *frames[MOST_FRAMES];
    int count;
} first_trace[NSIG];

static void on_fault(int number, siginfo_t *info, void *context) {
    const char *place = number == SIGSEGV ? at_load : number == SIGFPE ? at_divide : at_illegal;
    CHECK(registers_of(context)[REG_RIP] == (greg_t)place);
    CHECK(info->si_addr == (number == SIGSEGV ? guard + 8 : place));
    CHECK(((ucontext_t *)context)->uc_sigmask.__val[0] == 1UL << (SIGHUP - 1));
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    CHECK(mask.__val[0] == (1UL << (SIGHUP - 1) | 1UL << (SIGUSR2 - 1) | 1UL << (number - 1)));
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    if (!first_trace[number].count) memcpy(first_trace[number].frames, frames, sizeof frames);
    first_trace[number].count = count;
    CHECK(memcmp(first_trace[number].frames, frames, (size_t)count * sizeof *frames) == 0);
    registers_of(context)[REG_RAX] = number;
    registers_of(context)[REG_RIP] += 4;
    work(10);
}

static void load_unwinder(void) {
    void *frame = NULL;
    backtrace(&frame, 1);
}

static void print_trace(int number) {
    for (int i = 0; i < first_trace[number].count; i++) {
        Dl_info found = {0};
        dladdr(first_trace[number].frames[i], &found);
        /* flopwatch's hook on the start of the program has a frame. */
        if (!found.dli_fname || !strstr(found.dli_fname, "libflopwatch"))
            printf("frame %d %tx\n", number,
                   (char *)first_trace[number].frames[i] - (char *)found.dli_fbase);
    }
}

static void faults(char **unused) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    guard = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    load_unwinder();
    sigset_t blocked = {{1UL << (SIGHUP - 1)}};
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    handle(SIGSEGV, on_fault, SA_ONSTACK);
    handle(SIGFPE, on_fault, 0);
    handle(SIGILL, on_fault, 0);
    feenableexcept(FE_DIVBYZERO);
    for (int i = 0; i < FAULTS; i++) {
        /* A fault ends a burst, and a very short one gives no rate. */
        work(i % 200 ? ROUNDS / FAULTS : ROUNDS / 10);
        CHECK(i % 3 == 0   ? load(guard) == SIGSEGV
              : i % 3 == 1 ? divide() == SIGFPE
                           : illegal() == SIGILL);
    }
    print_trace(SIGSEGV);
    print_trace(SIGFPE);
    print_flops();
}

/* Timers. A copy lies in no module, and has no unwind table. */

static void *outermost;

static void check_interruption(int number, siginfo_t *info, void *context) {
    struct dl_find_object found;
    CHECK(_dl_find_object((void *)registers_of(context)[REG_RIP], &found) == 0);
    void *frames[MOST_FRAMES];
    CHECK(frames[backtrace(frames, MOST_FRAMES) - 1] == outermost);
    handled++;
}

static void note_outermost(void) {
    void *frames[MOST_FRAMES];
    outermost = frames[backtrace(frames, MOST_FRAMES) - 1];
}

static timer_t start_timer(int number, long period_ns) {
    timer_t timer = NULL;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, period_ns}, {0, period_ns}}, NULL);
    return timer;
}

/* Several signals often come together, or while another's handler is starting. */
static void timers(char **words) {
    const long period_ns = 1000 * strtol(words[0], NULL, 10);
    note_outermost();
    handle(SIGALRM, check_interruption, 0);
    handle(SIGUSR1, check_interruption, 0);
    handle(SIGPROF, check_interruption, 0);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    timer_t first = start_timer(SIGALRM, period_ns);
    timer_t second = start_timer(SIGUSR1, period_ns + period_ns / 100);
    truth("result", work(2L * ROUNDS));
    timer_delete(first);
    timer_delete(second);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    CHECK(handled > 20);
    print_flops();
}

/* Ways to install a handler. */

static void on_alarm(int number) {
    void *frames[MOST_FRAMES];
    CHECK(frames[backtrace(frames, MOST_FRAMES) - 1] == outermost);
    handled++;
}

static sighandler_t by_sigaction(int number, sighandler_t handler) {
    struct sigaction before;
    sigaction(number, &(struct sigaction){.sa_handler = handler}, &before);
    return before.sa_handler;
}

static sighandler_t by_system_call(int number, sighandler_t handler) {
    struct {
        sighandler_t handler;
        long flags, restorer, mask;
    } action;
    const sighandler_t before = by_sigaction(number, SIG_IGN);
    syscall(SYS_rt_sigaction, number, NULL, &action, 8);
    action.handler = handler;
    syscall(SYS_rt_sigaction, number, &action, NULL, 8);
    return before;
}

static void installers(char **unused) {
    sighandler_t (*const ways[])(int, sighandler_t) = {
        by_system_call, by_sigaction, signal, sigset, ssignal, by_system_call};
    note_outermost();
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        CHECK(ways[i](SIGALRM, on_alarm) == SIG_DFL);
        /* One that libc knows nothing of is found when the next burst starts. */
        work(ROUNDS / 10);
        const long before = handled;
        timer_t timer = start_timer(SIGALRM, 500000);
        work(ROUNDS / 5);
        timer_delete(timer);
        CHECK(handled > before && ways[i](SIGALRM, SIG_DFL) == on_alarm);
    }
    CHECK(sysv_signal(SIGUSR1, on_alarm) == SIG_DFL && sysv_signal(SIGUSR1, on_alarm) == on_alarm);
    CHECK(raise(SIGUSR1) == 0 && sysv_signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    print_flops();
}

/* Jumps between stacks and out of handlers. */

static sigjmp_buf escape;
static ucontext_t caller, coroutine;

static void jump_out(int number, siginfo_t *info, void *context) {
    siglongjmp(escape, 1);
}

static void produce(void) {
    for (;;) {
        work(ROUNDS / FAULTS / 2);
        swapcontext(&coroutine, &caller);
    }
}

static void jumps(char **unused) {
    static char stack[1 << 16];
    static long jumped;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, produce, 0);
    handle(SIGSEGV, jump_out, 0);
    if (sigsetjmp(escape, 1)) jumped++;
    if (jumped < FAULTS) {
        swapcontext(&caller, &coroutine);
        work(jumped % 200 ? ROUNDS / FAULTS / 2 : ROUNDS / 10);
        load(NULL);
    }
    print_flops();
}

RUN_SCENARIOS(SCENARIO(faults), SCENARIO(timers), SCENARIO(installers), SCENARIO(jumps))
