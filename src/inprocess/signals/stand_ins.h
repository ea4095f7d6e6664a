#pragma once

#include <signal.h>

/* Stands in for `real`, which is one of libc's functions like `signal`. */
sighandler_t install_handler(__typeof__(signal) *real, int number, sighandler_t handler);
