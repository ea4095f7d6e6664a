#include "base/headroom.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HEAP_MARGIN_BYTES = 8 << 20,
    SPARE_PARTS = 8,
    BRIEF_DESCRIPTORS = 6,
    USUAL_FILE_DESCRIPTORS = 64, /* for a dozen sampled files */
};

static rlim_t most_mapped = RLIM_INFINITY, most_data = RLIM_INFINITY, most_files = RLIM_INFINITY;
static int statm_fd = -1; /* open only under a limit on memory */

static rlim_t raise_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    const struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(resource, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void headroom_start(void) {
    most_mapped = raise_limit(RLIMIT_AS);
    most_data = raise_limit(RLIMIT_DATA);
    most_files = raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_STACK);
    if (most_mapped == RLIM_INFINITY && most_data == RLIM_INFINITY) return;
    statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    mallopt(M_ARENA_MAX, 1); /* a second thread's would reserve 128 MiB */
}

/* `ulimit -d` counts private mappings too, and libelf maps files so. */
static bool fits(uint64_t mapped, uint64_t data) {
    enum { SIZE_FIELD = 0, DATA_FIELD = 5, FIELDS };
    char text[160] = {0};
    if (statm_fd < 0 || pread(statm_fd, text, sizeof text - 1, 0) <= 0) return true;
    uint64_t used[FIELDS];
    char *next = text;
    for (unsigned i = 0; i < FIELDS; i++)
        used[i] = g_ascii_strtoull(next, &next, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    return mapped <= most_mapped - MIN(most_mapped, used[SIZE_FIELD] + HEAP_MARGIN_BYTES) &&
           data <= most_data - MIN(most_data, used[DATA_FIELD] + HEAP_MARGIN_BYTES);
}

bool memory_has_room(uint64_t bytes) {
    return fits(bytes, bytes);
}

bool memory_is_spare(uint64_t bytes) {
    return fits(bytes + most_mapped / SPARE_PARTS, most_data / SPARE_PARTS);
}

bool memory_is_short_of_data(void) {
    return !fits(0, most_data / SPARE_PARTS);
}

bool descriptor_is_spare(int fd) {
    return (rlim_t)fd + BRIEF_DESCRIPTORS < most_files / 2;
}

bool descriptor_may_serve_process(int fd) {
    const rlim_t for_files =
        MAX(most_files / SPARE_PARTS, MIN(most_files / 3, USUAL_FILE_DESCRIPTORS));
    return (rlim_t)fd + BRIEF_DESCRIPTORS < most_files - for_files;
}

bool descriptors_have_room(int count) {
    if (most_files == RLIM_INFINITY) return true;
    const int lowest = open("/", O_PATH | O_CLOEXEC);
    if (lowest < 0) return false;
    close(lowest);
    return (rlim_t)lowest + (rlim_t)count + BRIEF_DESCRIPTORS <= most_files;
}

void shortage_add(Shortage *shortage, const char *path, int cause) {
    if (!shortage->count++) *shortage = (Shortage){1, path, cause};
}

char *shortage_files(const Shortage *shortage) {
    const unsigned more = shortage->count - 1;
    return more ? g_strdup_printf("%s and %u more file%s", shortage->first_path, more,
                                  more > 1 ? "s" : "")
                : g_strdup(shortage->first_path);
}

const char *headroom_limit_name(int cause) {
    if (cause != ENOMEM) return "`ulimit -n`";
    if (most_data == RLIM_INFINITY) return "`ulimit -v`";
    return most_mapped == RLIM_INFINITY ? "`ulimit -d`" : "`ulimit -v` and `ulimit -d`";
}
