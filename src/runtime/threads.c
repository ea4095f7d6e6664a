/* Starts and stops sampling with each thread. */
#include "runtime/runtime.h"

#include <sys/mman.h>

enum {
    /* The program's own SA_ONSTACK handlers land here too, if it gave them no stack. */
    SIGNAL_STACK_BYTES = 256 << 10,
    /* pthread_setspecific allocates only for keys from this one on. */
    FIRST_ALLOCATING_KEY = 32,
};

/* A stack for our handler, so that a sample needs no room on the thread's own. Until the thread
   starts, it also carries the thread's routine: freeing a malloc'ed block there would give the
   thread a malloc arena that it would not otherwise have. */
typedef struct {
    char guard[CPU_PAGE];
    char stack[SIGNAL_STACK_BYTES - 2 * sizeof(void *) - sizeof(Worker)];
    Worker worker;
    void (*routine)(void);
    void *argument;
} SignalStack;

static __thread SignalStack *signal_stack;
static pthread_key_t exit_key = FIRST_ALLOCATING_KEY;

static SignalStack *signal_stack_new(void) {
    SignalStack *made = map_memory(sizeof *made, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1);
    if (made) KERNEL_CALL(SYS_mprotect, made->guard, sizeof made->guard, PROT_NONE);
    return made;
}

static void signal_stack_free(SignalStack *unused) {
    KERNEL_CALL(SYS_munmap, unused, sizeof *unused);
}

static void enter_thread(SignalStack *own) {
    stack_t current = {0};
    KERNEL_CALL(SYS_sigaltstack, NULL, &current);
    signal_stack = own;
    if (own && current.ss_flags & SS_DISABLE) {
        const stack_t ours = {.ss_sp = own->stack, .ss_size = sizeof own->stack};
        KERNEL_CALL(SYS_sigaltstack, &ours, NULL);
    }
    sampler_start_thread();
}

static void leave_thread(void *unused) {
    (void)unused;
    sampler_stop_thread();
    workers_leave_thread();
    calls_leave_thread();
    ledger_leave_thread();
    if (!signal_stack) return;
    stack_t current = {0};
    const stack_t none = {.ss_flags = SS_DISABLE};
    KERNEL_CALL(SYS_sigaltstack, NULL, &current);
    if (current.ss_sp != signal_stack->stack || KERNEL_CALL(SYS_sigaltstack, &none, NULL) == 0)
        signal_stack_free(signal_stack);
    signal_stack = NULL;
}

void threads_init(void) {
    pthread_key_create(&exit_key, leave_thread);
}

void threads_watch_exit(void) {
    if (exit_key < FIRST_ALLOCATING_KEY) pthread_setspecific(exit_key, &exit_key);
}

void threads_enter_main(void) {
    enter_thread(signal_stack ? signal_stack : signal_stack_new());
}

static SignalStack *prepare_thread(void (*routine)(void), void *argument) {
    SignalStack *prepared = runtime_is_recording() ? signal_stack_new() : NULL;
    if (prepared) {
        prepared->worker = workers_classify((uint64_t)routine);
        prepared->routine = routine;
        prepared->argument = argument;
    }
    return prepared;
}

static void *run_pthread(void *prepared) {
    const SignalStack *own = prepared;
    workers_enter_thread(own->worker);
    enter_thread(prepared);
    return ((void *(*)(void *))own->routine)(own->argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument) {
    SignalStack *prepared = prepare_thread((void (*)(void))routine, argument);
    if (!prepared) return libc()->pthread_create(thread, attributes, routine, argument);
    const int error = libc()->pthread_create(thread, attributes, run_pthread, prepared);
    if (error) signal_stack_free(prepared);
    return error;
}

static int run_c11_thread(void *prepared) {
    const SignalStack *own = prepared;
    workers_enter_thread(own->worker);
    enter_thread(prepared);
    return ((thrd_start_t)own->routine)(own->argument);
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    SignalStack *prepared = prepare_thread((void (*)(void))routine, argument);
    if (!prepared) return libc()->thrd_create(thread, routine, argument);
    const int result = libc()->thrd_create(thread, run_c11_thread, prepared);
    if (result != thrd_success) signal_stack_free(prepared);
    return result;
}

/* The first cancellation installs glibc's handler over ours. */
EXPORTED int pthread_cancel(pthread_t thread) {
    const int error = libc()->pthread_cancel(thread);
    if (runtime_is_recording()) sampler_claim_signal();
    return error;
}
