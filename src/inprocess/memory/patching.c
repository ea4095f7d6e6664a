#include "inprocess/memory/patching.h"

#include "base/cpu.h"
#include "base/kernel.h"

#include <fcntl.h>
#include <sys/mman.h>

long patching_begin(void) {
    return KERNEL_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
}

/* As a debugger does it. A hardened kernel refuses that, and then only these pages become writable.
   They stay executable, since another thread may be running there. */
bool patch_code(long memory, uint64_t address, const void *bytes, size_t size) {
    if (KERNEL_CALL(SYS_pwrite64, memory, bytes, size, address) == (long)size) return true;
    const uint64_t page = address - address % CPU_PAGE;
    const uint64_t length = address + size - page;
    if (KERNEL_CALL(SYS_mprotect, page, length, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
        return false;
    kernel_copy((void *)address, bytes, size);
    KERNEL_CALL(SYS_mprotect, page, length, PROT_READ | PROT_EXEC);
    return true;
}

void patching_end(long memory) {
    KERNEL_CALL(SYS_close, memory);
}
