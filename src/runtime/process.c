/* Follows the life of the process: start, fork, unloading of code, and exit. */
#include "runtime/runtime.h"

#include <dlfcn.h>

Runtime runtime;

/* First called at start-up: a later dlsym could deadlock with a dlopen, or clear dlerror. */
const Libc *libc(void) {
    static Libc next;
    if (!next.dlclose) {
        next.pthread_create = dlsym(RTLD_NEXT, "pthread_create");
        next.pthread_cancel = dlsym(RTLD_NEXT, "pthread_cancel");
        next.thrd_create = dlsym(RTLD_NEXT, "thrd_create");
        next.dlclose = dlsym(RTLD_NEXT, "dlclose");
    }
    return &next;
}

static void start_recording(void) {
    if (!connection_open()) return;
    sampler_claim_signal();
    if (runtime.options & OPTION_PEEPHOLE) peephole_start();
    threads_enter_main();
}

static void restart_in_child(void) {
    sampler_forget_thread();
    calls_restart_in_child();
    ledger_open(NULL, false);
    start_recording();
    regions_restart_in_child();
}

/* Linked with -z initfirst, so that other libraries' constructors and their threads are seen. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment) {
    (void)argc;
    (void)argv;
    libc();
    if (!connection_configure(environment)) return;
    threads_init();
    pthread_atfork(NULL, NULL, restart_in_child);
    start_recording();
    if (!(runtime.options & OPTION_NO_HOOKS)) hooks_update();
}

__attribute__((destructor)) static void finish(void) {
    if (!runtime_is_recording()) return;
    connection_send_maps();
    sampler_report_thread(THREAD_ALIVE);
}

/* The recorder reads samples late, and by then another library may lie at the same address. */
EXPORTED int dlclose(void *handle) {
    if (!runtime_is_recording()) return libc()->dlclose(handle);
    connection_send_maps();
    const int result = libc()->dlclose(handle);
    runtime.channel->generation++;
    connection_send_maps();
    return result;
}
