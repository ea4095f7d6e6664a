/* The functions of libc that we stand in for. preloaded.c finds them, or linked.c in a static
   program. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <threads.h>

typedef struct {
    __typeof__(pthread_create) *pthread_create;
    __typeof__(pthread_cancel) *pthread_cancel;
    __typeof__(thrd_create) *thrd_create;
    __typeof__(sigaltstack) *sigaltstack;
    __attribute__((noreturn)) void (*exit)(int status);
    int (*dlclose)(void *handle);
    __typeof__(sigaction) *sigaction;
    __typeof__(signal) *signal, *sysv_signal;
    int (*sched_yield)(void);
    bool guards_exec;
} Libc;

const Libc *libc(void);
/* Before a thread is made, in case a constructor that runs before ours makes it. */
void libc_start_runtime(void);
