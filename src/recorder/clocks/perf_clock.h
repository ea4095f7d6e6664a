/* A perf task clock that signals a thread of another process, in user space only. The recorder
   holds the descriptor, so the program cannot close it and it ends with the recorder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns a descriptor for a clock that is not yet running, or -1 with errno set. */
int perf_clock_open(pid_t tid, uint64_t period_ns, bool survives_exec);
/* Whether this kernel cannot end a clock at an exec, as before Linux 5.13. */
bool perf_clock_survives_exec(void);
bool perf_clock_start(int fd);
void perf_clock_set_period(int fd, uint64_t period_ns);

/* A random period around `mean_ns`. Drawing a new one now and then keeps the clock out of step with
   any loop. The range is wide, or neighbouring samples would keep much the same place in a loop of
   about one period, and err together. */
uint64_t perf_clock_draw_period(uint64_t mean_ns);

/* Why perf_clock_open failed with `cause`, for the user. The caller frees it. */
char *perf_clock_explain(int cause);

/* False if the user is near the limit on pending signals, of which each timer takes one. At the
   limit, the kernel would send the program a fatal SIGIO in place of a perf signal. */
bool perf_clock_has_signal_room(void);
