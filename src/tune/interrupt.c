#include "tune/interrupt.h"

#include "base/base.h"

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/* One that is ignored, as under nohup, stays so. */
sigset_t interrupts_held(void) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&set, numbers[i]);
    }
    return set;
}

void interrupts_hold(void) {
    const sigset_t set = interrupts_held();
    sigprocmask(SIG_BLOCK, &set, NULL);
}

int interrupt_pending(void) {
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (sigismember(&pending, numbers[i])) return numbers[i];
    return 0;
}
