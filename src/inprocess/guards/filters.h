/* Works out what a seccomp filter would do to the runtime's system calls. Async-signal-safe. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* True if it may end the program for one of them, or refuse one that sampling cannot do without. */
bool filter_forbids_sampling(const struct sock_fprog *filter);
