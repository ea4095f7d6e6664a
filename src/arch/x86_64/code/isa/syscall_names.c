#include "code/isa/analysis.h"

const char *syscall_name(long number) {
    static const char *const names[] = {
#include "syscall_names.inc" /* made from <sys/syscall.h> */
    };
    return number >= 0 && (size_t)number < G_N_ELEMENTS(names) ? names[number] : NULL;
}
