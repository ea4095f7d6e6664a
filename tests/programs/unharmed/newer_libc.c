/* Does what newer versions of glibc do: timer_create installs a handler for signal 32. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer) {
    /* The kernel's struct: the handler, flags, the restorer and the mask. */
    unsigned long action[4] = {0};
    syscall(SYS_rt_sigaction, 32, NULL, action, sizeof *action);
    action[0] = (unsigned long)getpid;
    return (int)syscall(SYS_rt_sigaction, 32, action, NULL, sizeof *action);
}
