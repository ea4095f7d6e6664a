/* Stands in for mlockall. The real one would count our memory against `ulimit -l`, and fault it all
   in. This one locks the rest of the process, and fails just when the program alone would have. */
#include "inprocess/memory/mappings.h"
#include "inprocess/sampler/runtime.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

typedef struct {
    bool locks;
    int lock_flags;
    uint64_t bytes;
} Pass;

static void visit(Pass *pass, Mapping range) {
    while (range.start < range.end) {
        const Mapping ours = mappings_first_in(range);
        const uint64_t size = ours.start > range.start ? ours.start - range.start : 0;
        pass->bytes += size;
        /* As in mlockall, a part that cannot be locked is no error. */
        if (size && pass->locks) KERNEL_CALL(SYS_mlock2, range.start, size, pass->lock_flags);
        range.start = ours.end;
    }
}

/* Each line of the file starts with "START-END ". False if it cannot be opened. */
static bool visit_all(Pass *pass) {
    const long file =
        KERNEL_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    uint64_t bounds[2] = {0};
    unsigned field = 0;
    char text[1024] = {0};
    for (long size = 0; (size = KERNEL_CALL(SYS_read, file, text, sizeof text)) > 0;)
        for (const char *at = text; at < text + size; at++) {
            if (*at == '\n') {
                /* The kernel's own vsyscall page is listed, and does not count. */
                if ((int64_t)bounds[0] > 0) visit(pass, (Mapping){bounds[0], bounds[1]});
                bounds[0] = bounds[1] = field = 0;
            } else if (*at == '-' || *at == ' ') {
                field++;
            } else if (field < 2) {
                bounds[field] =
                    bounds[field] << 4 | (uint64_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
            }
        }
    return KERNEL_CALL(SYS_close, file) == 0;
}

static long lock_all_but_ours(int flags) {
    Pass pass = {.lock_flags = flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0};
    if (!visit_all(&pass)) return KERNEL_CALL(SYS_mlockall, flags);
    struct rlimit limit = {0};
    KERNEL_CALL(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    /* Past the limit, only the kernel knows whether the process is privileged. */
    const bool needs_privilege = pass.bytes > limit.rlim_cur;
    const long refusal = needs_privilege ? KERNEL_CALL(SYS_mlockall, flags | MCL_ONFAULT) : 0;
    if (refusal) return refusal;
    if (needs_privilege || !(flags & MCL_FUTURE)) KERNEL_CALL(SYS_munlockall);
    if (flags & MCL_FUTURE) KERNEL_CALL(SYS_mlockall, flags & ~MCL_CURRENT);
    pass.locks = true;
    visit_all(&pass);
    return 0;
}

EXPORTED int mlockall(int flags) {
    const bool is_valid = !(flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT));
    const long result =
        runtime.channel && !runtime.has_stood_back && is_valid && flags & MCL_CURRENT
            ? lock_all_but_ours(flags)
            : KERNEL_CALL(SYS_mlockall, flags);
    if (result < 0) errno = (int)-result;
    return result < 0 ? -1 : 0;
}
